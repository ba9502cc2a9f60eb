# Hierarchical MCTS (Bai, Srivastava and Russell 2016): nodes choose an option, or a ground action for their option.

cdef enum:
    CHOOSING = -1  # Node.option: the node picks an option; otherwise the option's place among those of its block
    NO_OPTION = -2  # no option can start here, so ground actions are searched as they are


@cython.final
cdef class HierarchicalSearch(TreeSearch):
    cdef const i32[::1] block, first_option, target, first_row, policy
    cdef double for_arriving, for_straying  # an option's pseudo-rewards for leaving to its target, and elsewhere
    cdef double option_tail  # what the last rollout earned for the option that was running, pseudo-reward included
    cdef double option_gamma  # the discount of an option's own return

    def __init__(self, options, double for_arriving, double for_straying, double option_gamma, *uct):
        super().__init__(*uct)
        self.block = options.block
        self.first_option = options.first_option
        self.target = options.target
        self.first_row = options.first_row
        self.policy = options.pair
        self.for_arriving = for_arriving
        self.for_straying = for_straying
        self.option_gamma = option_gamma

    cdef int list_choices(self, Node* node) except -1 nogil:
        cdef i32 row
        if node.option == CHOOSING:
            for row in range(self.first_row[node.state], self.first_row[node.state + 1]):
                if self.policy[row] >= 0:
                    self.add_edge(row - self.first_row[node.state])
            if self.n_edges > node.first_edge:
                return 0
            node.option = NO_OPTION
        return TreeSearch.list_choices(self, node)

    cdef i32 follow(self, i32 node, Step* step) noexcept nogil:
        cdef i32 state = self.nodes[node].state
        cdef i32 option = self.nodes[node].option
        cdef i32 child
        if option == CHOOSING:
            step.reward = 0
            child = self.child(step.edge, 0, state)
            self.nodes[child].option = self.edges[step.edge].choice
            return child
        if option >= 0 and step.edge == self.nodes[node].first_edge and not self.edges[step.edge].visits:
            self.try_own_action_first(&self.nodes[node])
        child = TreeSearch.follow(self, node, step)
        if self.block[self.nodes[child].state] == self.block[state]:
            self.nodes[child].option = option
        return child

    cdef inline void try_own_action_first(self, Node* node) noexcept nogil:
        """So the best action that a node has tried is never worse than the option's policy."""
        cdef i32 own = self.option_pair(node.state, node.option)
        cdef i32 edge
        for edge in range(node.first_edge + 1, node.first_edge + node.n_edges):
            if self.edges[edge].choice == own:
                self.edges[edge].choice = self.edges[node.first_edge].choice
                self.edges[node.first_edge].choice = own

    cdef double roll_out(self, i32 node) noexcept nogil:
        """Finish the running option by its policy, and go on with uniformly drawn options."""
        cdef i32 state = self.nodes[node].state
        cdef i32 option = self.nodes[node].option
        cdef i32 moves = self.moves
        cdef i32 outcome, landing
        cdef bint first_running = option >= 0
        cdef double total = 0
        cdef double discount = 1
        cdef double option_discount = 1
        self.option_tail = 0
        while moves < self.depth and discount > NEGLIGIBLE and not self.model.terminal[state]:
            if option == CHOOSING:
                option = self.draw_option(state)
            outcome = self.model.sample_outcome(self.option_pair(state, option), &self.stream)
            total += discount * self.model.reward[outcome]
            discount *= self.model.gamma
            moves += 1
            landing = self.model.next_state[outcome]
            if first_running:
                self.option_tail += option_discount * self.model.reward[outcome]
                option_discount *= self.option_gamma
                self.option_tail += option_discount * self.pseudo_reward(state, option, landing)
            if self.block[landing] != self.block[state]:
                option = CHOOSING
                first_running = False
            state = landing
        return total

    cdef inline i32 draw_option(self, i32 state) noexcept nogil:
        cdef i32 option = NO_OPTION
        cdef i32 candidates = 0
        cdef i32 row
        for row in range(self.first_row[state], self.first_row[state + 1]):
            if self.policy[row] >= 0 and reservoir_takes(&self.stream, &candidates):
                option = row - self.first_row[state]
        return option

    cdef inline i32 option_pair(self, i32 state, i32 option) noexcept nogil:
        """What the option's own policy plays; a random pair where it has none."""
        if option >= 0 and self.policy[self.first_row[state] + option] >= 0:
            return self.policy[self.first_row[state] + option]
        return self.model.first_pair[state] + random_below(&self.stream, self.model.count_pairs(state))

    cdef inline double pseudo_reward(self, i32 state, i32 option, i32 landing) noexcept nogil:
        if self.block[landing] == self.target[self.first_option[self.block[state]] + option]:
            return self.for_arriving
        return 0 if self.block[landing] == self.block[state] else self.for_straying

    cdef int back_up(self, double value) except -1 nogil:
        """A choice of option records the whole return; a ground action, that of its option and its pseudo-reward.

        An option goes on with its best action. With the mean, exploring would count against the moves that get near
        a border, where wrong moves end the option, and so in favour of standing still.
        """
        cdef double option_value = self.option_tail
        cdef Node* parent
        cdef Step* step
        cdef i32 i, landing
        for i in range(self.length - 1, -1, -1):
            step = &self.path[i]
            parent = &self.nodes[self.path[i - 1].node if i else 0]
            if parent.option != CHOOSING:
                value = step.reward + self.model.gamma * value
            if parent.option < 0:
                self.record(step, value)
                continue
            landing = self.nodes[step.node].state
            if self.block[landing] != self.block[parent.state]:
                option_value = self.pseudo_reward(parent.state, parent.option, landing)
            self.record(step, step.reward + self.option_gamma * option_value)
            option_value = self.best_mean(parent)
        self.count_simulation(value)
        self.option_tail = 0
        return 0

    cdef i32 recommend(self) noexcept nogil:
        """The best option's best ground action; its own policy's, unless the search is sure of a better one."""
        cdef Edge* best = &self.edges[self.best_edge(0)]
        if self.nodes[0].option == NO_OPTION:
            return best.choice
        if not self.nodes[best.child].n_tried:
            return self.option_pair(self.nodes[0].state, best.choice)
        cdef Edge* own = &self.edges[self.nodes[best.child].first_edge]
        cdef Edge* other = &self.edges[self.best_edge(best.child)]
        # Where moves can fail, an action that has been lucky a few times looks best.
        cdef bint is_sure = self.model.deterministic or other.visits > own.visits
        return other.choice if is_sure and other.mean > own.mean else own.choice
