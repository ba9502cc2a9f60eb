# Elastic MCTS (Xu, Dockhorn and Perez-Liebana 2023): UCT that groups like nodes for the first part of each search.

cdef struct Member:
    double total  # of the returns from the node on
    double reward  # of the move into it
    i32 edge  # that leads to it
    i32 passes  # the simulations that really went through it
    i32 depth
    i32 next_member  # of its group, round in a circle
    i32 group  # the group's first node

MEMBER = np.dtype(
    [("total", np.float64), ("reward", np.float64)]
    + [(name, np.int32) for name in ("edge", "passes", "depth", "next_member", "group")],
    align=True,
)


@cython.final
cdef class ElasticSearch(TreeSearch):
    cdef i32 every, until
    cdef double reward_tolerance, transition_tolerance
    cdef Member[::1] members  # by node
    cdef i32 n_members
    cdef SortItem[::1] order  # deepest first, as (moves left, node, node)
    cdef i32[::1] leaders  # the groups of the depth in hand
    cdef i32[::1] below, here  # by state: its group one level deeper, and on this level; 0 if it has none
    # One pair's chances minus another's, by group and, for states in none, by state. All 0 between comparisons.
    cdef double[::1] group_difference, state_difference

    def __init__(self, i32 every, i32 until, double reward_tolerance, double transition_tolerance, *uct):
        super().__init__(*uct)
        self.every = every
        self.until = min(until, self.budget)
        self.reward_tolerance = reward_tolerance
        self.transition_tolerance = transition_tolerance
        self.members = np.empty(self.until + 1, MEMBER)
        self.order = np.zeros(self.until + 1, SORT_ITEM)
        self.leaders = np.empty(self.until + 1, np.int32)
        self.group_difference = np.zeros(self.until + 1)
        self.state_difference = np.zeros(self.model.n_states)
        self.below = np.zeros(self.model.n_states, np.int32)
        self.here = np.zeros(self.model.n_states, np.int32)

    cdef int back_up(self, double value) except -1 nogil:
        cdef i32 done = self.nodes[0].visits + 1
        cdef i32 i, node, other
        cdef Step last = self.path[self.length - 1]
        TreeSearch.back_up(self, value)
        if done > self.until:  # the groups have dissolved, and their members keep what they shared
            return 0
        if done == 1 or self.n_nodes > self.n_members:
            node = self.n_nodes - 1
            self.n_members = self.n_nodes
            self.members[node] = Member(
                total=0, reward=last.reward, edge=last.edge, passes=0, depth=self.length, next_member=node, group=node
            )
        for i in range(self.length - 1, -1, -1):
            node = self.path[i].node
            self.members[node].total += value
            self.members[node].passes += 1
            self.recount(self.members[node].edge)
            other = self.members[node].next_member
            while other != node:
                self.nodes[other].visits += 1
                self.members[other].total += value
                self.recount(self.members[other].edge)
                other = self.members[other].next_member
                self.tick(8)
            value = self.path[i].reward + self.model.gamma * value
        if done % self.every == 0 and done < self.budget:
            self.regroup()
        return 0

    cdef int regroup(self) except -1 nogil:
        """Group the nodes level by level. A level is order[first:end], and the one below it order[deeper:first]."""
        cdef i32 count = self.n_nodes - 1
        cdef i32 deeper = 0
        cdef i32 first = 0
        cdef i32 end, i, node
        for node in range(1, self.n_nodes):
            self.order[node - 1] = SortItem(self.depth - self.members[node].depth, node, node)
        sort_items(&self.order[0], count)
        while deeper < count:
            end = first
            while end < count and self.order[end].key == self.order[first].key:
                end += 1
            self.group_level(first, end)
            for i in range(deeper, first):
                self.below[self.nodes[self.order[i].index].state] = 0
            for i in range(first, end):
                node = self.order[i].index
                self.below[self.nodes[node].state] = self.members[node].group
                self.here[self.nodes[node].state] = 0
            deeper = first
            first = end
        return 0

    cdef int group_level(self, i32 first, i32 end) except -1 nogil:
        cdef i32 n_groups = 0
        cdef i32 i, tried, node, state, group
        for i in range(first, end):
            node = self.order[i].index
            state = self.nodes[node].state
            group = self.here[state]  # nodes of one state are alike, so they need no comparing
            tried = 0
            while not group and tried < n_groups:
                if self.fits(state, self.leaders[tried]):
                    group = self.leaders[tried]
                tried += 1
            if group:
                self.members[node].next_member = self.members[group].next_member
                self.members[group].next_member = node
            else:
                group = node
                self.members[node].next_member = node
                self.leaders[n_groups] = node
                n_groups += 1
            self.members[node].group = group
            self.here[state] = group
            self.tick(16 * tried + 16)
        for i in range(n_groups):
            self.share_statistics(self.leaders[i])
        return 0

    cdef bint fits(self, i32 state, i32 group) noexcept nogil:
        cdef i32 member = group
        while self.alike(state, self.nodes[member].state):
            member = self.members[member].next_member
            if member == group:
                return True
        return False

    cdef bint alike(self, i32 state, i32 other) noexcept nogil:
        """Whether each action pays about the same from both states, and leads to about the same groups."""
        cdef i32 i, pair, other_pair
        if self.model.terminal[state] or self.model.terminal[other]:
            return self.model.terminal[state] and self.model.terminal[other]
        if self.model.count_pairs(state) != self.model.count_pairs(other):
            return False
        for i in range(self.model.count_pairs(state)):
            pair = self.model.first_pair[state] + i
            other_pair = self.model.first_pair[other] + i
            if self.model.action[pair] != self.model.action[other_pair]:
                return False
            if fabs(self.model.mean_reward[pair] - self.model.mean_reward[other_pair]) > self.reward_tolerance:
                return False
            self.add_chances(pair, 1)
            self.add_chances(other_pair, -1)
            if self.take_differences(pair) + self.take_differences(other_pair) > self.transition_tolerance:
                return False
        return True

    cdef inline double* difference_at(self, i32 outcome) noexcept nogil:
        cdef i32 state = self.model.next_state[outcome]
        if self.below[state]:
            return &self.group_difference[self.below[state]]
        return &self.state_difference[state]

    cdef inline void add_chances(self, i32 pair, double sign) noexcept nogil:
        cdef i32 outcome
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            self.difference_at(outcome)[0] += sign * self.model.probability[outcome]

    cdef inline double take_differences(self, i32 pair) noexcept nogil:
        """The sum of the absolute differences where `pair` leads, which are set back to 0."""
        cdef i32 outcome
        cdef double total = 0
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            total += fabs(self.difference_at(outcome)[0])
            self.difference_at(outcome)[0] = 0
        return total

    cdef void share_statistics(self, i32 group) noexcept nogil:
        """Give every member the group's mean value and its mean number of visits."""
        cdef i32 node = group
        cdef i32 size = 0
        cdef i32 _
        cdef i64 visits = 0
        cdef double total = 0
        while size == 0 or node != group:
            size += 1
            visits += self.nodes[node].visits
            total += self.members[node].total
            node = self.members[node].next_member
        if size == 1:
            return
        cdef i64 mean_visits = (visits + size - 1) // size
        total *= <double>mean_visits / visits
        for _ in range(size):
            self.nodes[node].visits = mean_visits
            self.members[node].total = total
            self.recount(self.members[node].edge)
            node = self.members[node].next_member

    cdef inline void recount(self, i32 number) noexcept nogil:
        """Set an edge from its nodes. Outcomes weigh as often as they were drawn, not by the visits that they share."""
        cdef Edge* edge = &self.edges[number]
        cdef i32 node = edge.child
        cdef i32 passes = 0
        cdef double total = 0
        cdef double value
        edge.visits = 0
        while node:
            value = self.members[node].reward + self.model.gamma * self.members[node].total / self.nodes[node].visits
            total = total + self.members[node].passes * value
            passes += self.members[node].passes
            edge.visits += self.nodes[node].visits
            node = self.nodes[node].sibling
        edge.total = total / passes * edge.visits
        self.refresh(edge)

    def grouped_nodes(self):
        """The (depth, state, group) of each node that the last search could group, oldest first. For tests."""
        return [(self.members[i].depth, self.nodes[i].state, self.members[i].group) for i in range(1, self.n_members)]
