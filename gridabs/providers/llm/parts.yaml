# The built-in parts of a prompt. The ids are those of Dennis Lentschig's thesis, so that its compositions resolve.
# `general` replaces `val` for a model that is not a grid. $goal and $goal_place become sentences about the model.

instruction:
  role1:
    val: Act as a specialist in sequential decisions. Your task is to group the states of a grid world.
    general: Act as a specialist in sequential decisions. Your task is to group the states of a decision problem.
  relation1:
    val: Sort the states below into groups, going by where they lie and how they behave.
    general: Sort the states below into groups, going by how they are linked and how they behave.
  relation2:
    val: >-
      A state is one cell on which an agent can stand.
      Sort the states below into groups, going by where they lie and how they behave.
    general: >-
      A state is one situation in which an agent can be.
      Sort the states below into groups, going by how they are linked and how they behave.
  role3:
    val: A student is learning what state abstraction is. As their teacher, group the states of this grid world.
    general: A student is learning what state abstraction is. As their teacher, group the states of this problem.
  gpt1:
    val: >-
      Divide the states below into clusters. Two states belong together when they are symmetric,
      both in how they connect to other states and in how they stand to the goal.

  # Those of the thesis's first round.
  basic1: Put the states below into groups.
  basic2:
    val: Put the states below into groups. Each state is a position that the agent can take.
    general: Put the states below into groups. Each state is a situation that the agent can be in.
  basic3:
    val: Put the states below into groups. Each state is a position that the agent can take. Do it without programming.
    general: Put the states below into groups. Each state is a situation of the agent. Do it without programming.
  basic4:
    val: The states below are positions that the agent can take. Group them, and put no code in your reply.
    general: The states below are situations that the agent can be in. Group them, and put no code in your reply.
  cot1: Put the states below into groups. Work it out one step at a time.
  cot2:
    val: Put the states below into groups. Each state is a position that the agent can take. Work it out one step at a time.
    general: Put the states below into groups. Each state is a situation of the agent. Work it out one step at a time.
  role2: You assist someone who has to make decisions. Help them by putting the states below into groups.
  gpt2:
    val: Put the states below into groups. Bear in mind that cells in corners and along edges act unlike those inside.
    general: Put the states below into groups. Bear in mind that states with few ways on act unlike those with many.
  hierarchy1: Group the states below in two stages. First make fine groups, and then join those into coarse ones.

necessary_context:
  necessary-domain1: $goal_place
  necessary-domain2:
    val: $goal The agent has four moves, which are up, down, left and right. A move off the map leaves it in place.
    general: $goal The agent goes from state to state by taking actions.
  domain2: &obstacles
    val: The agent cannot enter a wall. A move into one, or off the map, leaves it where it is.
    general: The agent can only make the moves that are shown.

context:
  domain2: *obstacles
  domain3:
    val: The neighbours of a cell are the free cells directly above it, below it, to its left and to its right.
    general: The neighbours of a state are the states that one action can lead to.
  performance3: Your grouping will be compared with the best possible one, which is already known.
  test1: The members of a cluster should have the same pattern of connections and be equally far from the goal.
  test3: Count two states as equivalent when their best actions match and they are worth the same under optimal play.
  assumption:
    val: >-
      Look for rotations and reflections of the map that turn one state into another. The moves turn with the map,
      so going down in one state can match going right in its mirror image.
    general: >-
      Look for renamings that turn one state into another. The actions are renamed along with the states,
      so an action in one state can match a different action in its counterpart.

  performance1: The fewer groups there are, the less work a planner has to do.
  performance2: An agent that sees only your groups must still be able to complete its task.
  efficiency: The agent should get where it is going without wasting moves.
  role1: Put things simply, as you would for someone who is new to the subject.
  background1: >-
    The members of a group should reach each group with the same probabilities, once their actions are matched up.
  background2: >-
    The members of a group should reach each single state with the same probabilities, once their actions are matched up.
  background3: Make use of any symmetry that this world has.
  background4: Make use of symmetries between states, and of those between actions.
  test2: Let the differences that you know of between the states decide which ones stay apart.

output:
  out3: Give your answer as a list of clusters.
  out5: End with the clusters that you have settled on.
  out1: Give the grouping and nothing else.
  out2: Give nothing but the grouping, as a list of lists of state numbers.
  out4:
    val: First explain briefly why you group the states as you do, then give the grouping.
    rationale: true

compositions:
  - &0 {instruction: role1, necessary_context: necessary-domain2, background_contexts: [domain2], output: out2,
        representation_key: text}
  - {<<: *0, representation_key: json}
  - &2 {instruction: role1, necessary_context: necessary-domain1, background_contexts: [test3], output: out1,
        representation_key: text}
  - {<<: *2, representation_key: json}
  - &4 {instruction: relation1, necessary_context: necessary-domain2, background_contexts: [test3], output: out2,
        representation_key: text}
  - {<<: *4, representation_key: json}
  - &6 {instruction: relation2, necessary_context: necessary-domain2, background_contexts: [performance3], output: out2,
        representation_key: text}
  - {<<: *6, representation_key: json}
  - &8 {instruction: role3, necessary_context: necessary-domain1, background_contexts: [domain3], output: out2,
        representation_key: text}
  - {<<: *8, representation_key: json}
  - &10 {instruction: gpt1, necessary_context: domain2, background_contexts: [test1, test3, assumption], output: out4,
         representation_key: text}
  - {<<: *10, representation_key: json}
