# The search loop of OGA-UCT (Anand et al. 2016) and KVDA-UCT (Schmöcker et al. 2026), whose statistics are by class.

@cython.final
cdef class ClassSearch(Searcher):
    cdef Classes graph
    cdef Rollouts rollouts
    cdef Step[::1] path  # its edges are pair nodes
    cdef Spread spread  # of the pair nodes' own means
    cdef i32 depth
    cdef double c

    def __init__(self, Model ground not None, quotient, i32 budget, i32 depth, double c, Rollouts rollouts, rules):
        super().__init__(ground, quotient, budget)
        self.graph = Classes(self.model, rules)
        self.rollouts = rollouts.for_one_thread()
        self.path = np.empty(min(depth, budget), STEP)
        self.depth = depth
        self.c = c

    cdef int begin(self, i64 episode) except -1 nogil:
        self.rollouts.begin()
        return 0

    cdef i32 decide(self, i32 root) except -1 nogil:
        cdef i32 top = self.graph.plant(root, min(self.depth, self.moves_left))
        cdef i32 best = 0
        cdef i32 ties = 0
        cdef i32 i
        cdef double highest = -INFINITY
        self.spread = Spread(0, 0, 0)
        for i in range(self.budget):
            self.simulate(top)
        self.simulations += self.budget
        cdef StateNode* node = self.graph.node(top)
        for i in range(node.first_pair, node.first_pair + node.n_tried):
            highest = max(highest, self.graph.estimate(self.graph.pair(i)))
        for i in range(node.first_pair, node.first_pair + node.n_tried):
            if self.graph.estimate(self.graph.pair(i)) >= highest - TIE * fabs(highest):
                best = i if reservoir_takes(&self.stream, &ties) else best
        return self.graph.pair(best).pair

    cdef inline int simulate(self, i32 index) except -1 nogil:
        cdef i32 known = self.graph.state_pool.count
        cdef double exploration = self.c * deviation_of(&self.spread) if self.spread.count else 0
        cdef double value = 0
        cdef i32 length = 0
        cdef i32 outcome, i
        cdef Step* step
        while index < known and not self.graph.is_leaf(self.graph.node(index)):
            step = &self.path[length]
            step.edge = self.select(index, exploration)
            outcome = self.model.sample_outcome(self.graph.pair(step.edge).pair, &self.stream)
            step.reward = self.model.reward[outcome]
            index = self.graph.follow(step.edge, outcome)
            length += 1
        if not self.graph.is_leaf(self.graph.node(index)):
            value = self.rollouts.draw(self.graph.node(index).state, self.graph.horizon - length, &self.stream)
        for i in range(length - 1, -1, -1):
            value = self.path[i].reward + self.model.gamma * value
            self.record(self.path[i].edge, value)
        self.graph.reclassify(length - 1)
        return self.tick(64 * length + self.graph.horizon)

    cdef inline i32 select(self, i32 index, double exploration) except -1 nogil:
        """An untried pair node, drawn uniformly; or else the best by UCB1 on its class."""
        cdef StateNode* node = self.graph.node(index)
        cdef PairNode* pair
        cdef i32 i, best
        if not node.n_pairs:
            node.n_pairs = self.model.count_pairs(node.state) if node.depth else self.n_allowed
            node.first_pair = self.graph.pair_pool.add(node.n_pairs)
            for i in range(node.n_pairs):
                pair = self.graph.pair(node.first_pair + i)
                pair.pair = self.model.first_pair[node.state] + i if node.depth else self.allowed[i]
        if node.n_tried < node.n_pairs:
            best = node.first_pair + node.n_tried
            pair = self.graph.pair(best)
            i = best + random_below(&self.stream, node.n_pairs - node.n_tried)
            pair.pair, self.graph.pair(i).pair = self.graph.pair(i).pair, pair.pair
            pair.owner = index
            pair.group = self.graph.group_pool.add(1)
            self.graph.group(pair.group).size = 1
            node.n_tried += 1
            return best

        cdef double visits = 0
        cdef double highest = -INFINITY
        cdef double bound
        for i in range(node.first_pair, node.first_pair + node.n_pairs):
            visits += self.graph.group(self.graph.pair(i).group).visits
        exploration *= sqrt(log(visits))
        best = node.first_pair
        cdef i32 ties = 0
        for i in range(node.first_pair, node.first_pair + node.n_pairs):
            pair = self.graph.pair(i)
            bound = self.graph.estimate(pair) + exploration / sqrt(self.graph.group(pair.group).visits)
            if bound > highest + TIE * fabs(bound):
                best = i
                highest = bound
                ties = 1
            elif bound >= highest - TIE * fabs(bound) and reservoir_takes(&self.stream, &ties):  # as within a class
                best = i
        return best

    cdef inline void record(self, i32 index, double value) noexcept nogil:
        cdef PairNode* pair = self.graph.pair(index)
        cdef Group* group = self.graph.group(pair.group)
        cdef double old = pair.total / pair.visits if pair.visits else 0
        self.spread.count += pair.visits == 0
        pair.visits += 1
        pair.total += value
        replace_value(&self.spread, old, pair.total / pair.visits)
        group.visits += 1
        group.total += value - pair.offset
        pair.recent += 1
        if pair.recent == self.graph.recency:
            self.graph.mark_pair(index)

    def nodes_after(self, i32 state, u64 seed):
        """Search once from a ground state. Returns the graph's nodes, in the terms of the model that was searched.

        A state node is (state, depth, class, offset), and a pair node (pair, depth, class, offset, visits, estimate).
        """
        cdef Classes graph = self.graph
        cdef StateNode* node
        cdef PairNode* pair
        cdef i32 index, i
        self.stream = new_stream(seed, 0)
        self.choose(state)
        states = []
        pairs = []
        for index in range(1, graph.state_pool.count):
            node = graph.node(index)
            states.append((node.state, node.depth, node.group, node.offset))
            for i in range(node.first_pair, node.first_pair + node.n_tried):
                pair = graph.pair(i)
                pairs.append((pair.pair, node.depth, pair.group, pair.offset, pair.visits, graph.estimate(pair)))
        return states, pairs
