# Elastic MCTS (Xu, Dockhorn and Perez-Liebana 2023): UCT that groups like nodes for the first part of each search.

cdef struct Member:
    double total  # of the returns from the node on
    double reward  # of the move into it
    i32 edge  # that leads to it
    i32 passes  # the simulations that really went through it
    i32 depth
    i32 ring  # the next node of its group, round in a circle
    i32 group  # the group's first node

MEMBER = np.dtype(
    [("total", np.float64), ("reward", np.float64)]
    + [(name, np.int32) for name in ("edge", "passes", "depth", "ring", "group")],
    align=True,
)


@cython.final
cdef class ElasticSearch(TreeSearch):
    cdef i32 every, until
    cdef double reward_tolerance, transition_tolerance
    cdef Member[::1] members  # by node
    cdef i32 n_members
    cdef Entry[::1] order  # nodes, deepest first
    cdef i32[::1] leaders  # the groups of the depth in hand
    cdef i32[::1] below, here  # by state: its group one level deeper, and on this level; 0 if it has none
    cdef double[::1] surplus  # by group, then by state; all 0 between comparisons

    def __init__(self, i32 every, i32 until, double reward_tolerance, double transition_tolerance, *uct):
        super().__init__(*uct)
        self.every, self.until = every, min(until, self.budget)
        self.reward_tolerance, self.transition_tolerance = reward_tolerance, transition_tolerance
        self.members, self.order = np.empty(self.until + 1, MEMBER), np.zeros(self.until + 1, ENTRY)
        self.leaders, self.surplus = np.empty(self.until + 1, np.int32), np.zeros(self.until + 1 + self.model.n_states)
        self.below, self.here = np.zeros(self.model.n_states, np.int32), np.zeros(self.model.n_states, np.int32)

    cdef int back_up(self, i32 length, double value) except -1 nogil:
        cdef i32 done = self.nodes[0].visits + 1, i, node, other
        cdef Step last = self.path[length - 1]
        TreeSearch.back_up(self, length, value)
        if done > self.until:  # the groups have dissolved, and their members keep what they shared
            return 0
        if done == 1 or self.n_nodes > self.n_members:
            node, self.n_members = self.n_nodes - 1, self.n_nodes
            self.members[node] = Member(0, last.reward, last.edge, 0, length, node, node)
        for i in range(length - 1, -1, -1):
            node = self.path[i].node
            self.members[node].total += value
            self.members[node].passes += 1
            self.recount(self.members[node].edge)
            other = self.members[node].ring
            while other != node:
                self.nodes[other].visits += 1
                self.members[other].total += value
                self.recount(self.members[other].edge)
                other = self.members[other].ring
                self.tick(8)
            value = self.path[i].reward + self.model.gamma * value
        if done % self.every == 0 and done < self.budget:
            self.regroup()
        return 0

    cdef int regroup(self) except -1 nogil:
        cdef i32 count = self.n_nodes - 1, deeper = 0, first = 0, end, i
        for i in range(count):
            self.order[i].key = <u64>(self.depth - self.members[i + 1].depth) << 32 | (i + 1)
        sort_entries(&self.order[0], count)
        while deeper < count:
            end = first
            while end < count and self.order[end].key >> 32 == self.order[first].key >> 32:
                end += 1
            self.group_level(first, end)
            for i in range(deeper, first):
                self.below[self.nodes[<u32>self.order[i].key].state] = 0
            for i in range(first, end):
                self.below[self.nodes[<u32>self.order[i].key].state] = self.members[<u32>self.order[i].key].group
                self.here[self.nodes[<u32>self.order[i].key].state] = 0
            deeper, first = first, end
        return 0

    cdef int group_level(self, i32 first, i32 end) except -1 nogil:
        cdef i32 n_groups = 0, i, k, node, state, group
        for i in range(first, end):
            node = <u32>self.order[i].key
            state, k = self.nodes[node].state, 0
            group = self.here[state]  # nodes of one state are alike, so they need no comparing
            while not group and k < n_groups:
                group = self.leaders[k] if self.fits(state, self.leaders[k]) else 0
                k += 1
            if group:
                self.members[node].ring, self.members[group].ring = self.members[group].ring, node
            else:
                group = self.members[node].ring = self.leaders[n_groups] = node
                n_groups += 1
            self.members[node].group = self.here[state] = group
            self.tick(16 * k + 16)
        for k in range(n_groups):
            self.pool(self.leaders[k])
        return 0

    cdef bint fits(self, i32 state, i32 group) noexcept nogil:
        cdef i32 member = group
        while self.alike(state, self.nodes[member].state):
            member = self.members[member].ring
            if member == group:
                return True
        return False

    cdef bint alike(self, i32 a, i32 b) noexcept nogil:
        """Whether each action pays about the same from both states, and leads to about the same groups."""
        cdef i32 p = self.model.first_pair[a], q = self.model.first_pair[b], count = self.model.first_pair[a + 1] - p, i
        if self.model.terminal[a] or self.model.terminal[b]:
            return self.model.terminal[a] and self.model.terminal[b]
        if count != self.model.first_pair[b + 1] - q:
            return False
        for i in range(count):
            if self.model.action[p + i] != self.model.action[q + i]:
                return False
            if fabs(self.model.mean_reward[p + i] - self.model.mean_reward[q + i]) > self.reward_tolerance:
                return False
            self.pour(p + i, 1)
            self.pour(q + i, -1)
            if self.drain(p + i) + self.drain(q + i) > self.transition_tolerance:
                return False
        return True

    cdef inline double* basin(self, i32 outcome) noexcept nogil:
        cdef i32 state = self.model.next_state[outcome]
        return &self.surplus[self.below[state] if self.below[state] else self.until + 1 + state]

    cdef inline void pour(self, i32 pair, double sign) noexcept nogil:
        cdef i32 outcome
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            self.basin(outcome)[0] += sign * self.model.probability[outcome]

    cdef inline double drain(self, i32 pair) noexcept nogil:
        cdef i32 outcome
        cdef double difference = 0
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            difference += fabs(self.basin(outcome)[0])
            self.basin(outcome)[0] = 0
        return difference

    cdef void pool(self, i32 group) noexcept nogil:
        """Give every member the group's mean value and its mean number of visits."""
        cdef i32 node = group, size = 0
        cdef i64 visits = 0
        cdef double total = 0
        while size == 0 or node != group:
            size, visits, total = size + 1, visits + self.nodes[node].visits, total + self.members[node].total
            node = self.members[node].ring
        if size == 1:
            return
        total *= <double>((visits + size - 1) // size) / visits
        visits = (visits + size - 1) // size
        while size:
            self.nodes[node].visits, self.members[node].total = visits, total
            self.recount(self.members[node].edge)
            node, size = self.members[node].ring, size - 1

    cdef inline void recount(self, i32 number) noexcept nogil:
        """Set an edge from its nodes. Outcomes weigh as often as they were drawn, not by the visits that they share."""
        cdef Edge* edge = &self.edges[number]
        cdef i32 node = edge.child, passes = 0
        cdef double total = 0, value
        edge.visits = 0
        while node:
            value = self.members[node].reward + self.model.gamma * self.members[node].total / self.nodes[node].visits
            total, passes = total + self.members[node].passes * value, passes + self.members[node].passes
            edge.visits += self.nodes[node].visits
            node = self.nodes[node].sibling
        edge.total = total / passes * edge.visits
        self.refresh(edge)

    def grouped_nodes(self):
        """The (depth, state, group) of each node that the last search could group, oldest first. For tests."""
        return [(self.members[i].depth, self.nodes[i].state, self.members[i].group) for i in range(1, self.n_members)]
