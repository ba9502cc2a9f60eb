# The tree search loop, with UCT's rules. Other tree searches override the rules.

cdef struct Node:
    i32 state
    i32 visits
    i32 first_edge  # its edges are edges[first_edge:first_edge + n_edges], the tried ones first
    i32 n_edges  # 0 until the node is first left
    i32 n_tried
    i32 outcome  # which outcome of its parent's edge leads here
    i32 sibling  # the node of another outcome of that edge, or 0
    i32 option  # for hierarchical search


cdef struct Edge:
    double mean
    double uncertainty  # 1 / sqrt(visits)
    double total
    i32 visits
    i32 choice  # a pair
    i32 child  # the first of its nodes, or 0


cdef struct Step:
    double reward
    i32 edge
    i32 node  # where it leads

NODE = np.dtype([(name, np.int32) for name in "state visits first_edge n_edges n_tried outcome sibling option".split()])
EDGE = np.dtype(
    [(name, np.float64) for name in ("mean", "uncertainty", "total")]
    + [(name, np.int32) for name in ("visits", "choice", "child")],
    align=True,
)
STEP = np.dtype([("reward", np.float64), ("edge", np.int32), ("node", np.int32)])


cdef class TreeSearch(Searcher):
    cdef Rollouts rollouts
    cdef i32 depth  # the most moves of one simulation
    cdef i32 moves  # those of the current one so far
    cdef Node[::1] nodes  # the root is nodes[0]
    cdef Edge[::1] edges
    cdef Step[::1] path
    cdef i32 length  # of the current simulation's path
    cdef i32 n_nodes, n_edges
    # UCB1's bonus is the exploration of a node times the uncertainty of its edge. Both are tabulated by visits.
    cdef double[::1] exploration  # c * sqrt(ln visits)
    cdef double[::1] uncertainty  # 1 / sqrt(visits)
    # Where it is above 0, exploration widens by this much for each unit of the returns' standard deviation.
    cdef double widening_rate
    cdef double widening  # at least 1
    cdef double mean_return, squared_deviations  # of this search's simulations

    def __init__(
        self, Model ground not None, quotient, i32 budget, i32 depth, double c, double widening_rate, Rollouts rollouts
    ):
        super().__init__(ground, quotient, budget)
        self.model.prepare_samples()
        self.widening_rate = widening_rate
        self.rollouts = None if rollouts is None else rollouts.for_one_thread()
        self.depth = depth
        self.nodes = np.empty(budget + 1, NODE)
        self.path = np.empty(min(budget, 2 * depth), STEP)
        self.edges = np.empty(0, EDGE)
        self.exploration = np.zeros(budget + 2)
        self.uncertainty = np.zeros(budget + 2)
        cdef i32 visits
        for visits in range(1, budget + 2):
            self.exploration[visits] = c * sqrt(log(visits))
            self.uncertainty[visits] = 1 / sqrt(visits)

    cdef int begin(self, i64 episode) except -1 nogil:
        if self.rollouts is not None:
            self.rollouts.begin()
        return 0

    cdef i32 decide(self, i32 root) except -1 nogil:
        cdef i32 leaf, _
        self.plant(root)
        for _ in range(self.budget):
            leaf = self.descend()
            self.back_up(self.roll_out(leaf) if leaf else 0)
            self.tick(self.depth)
        self.simulations += self.budget
        return self.recommend()

    cdef inline void plant(self, i32 root) noexcept nogil:
        self.n_nodes = 0
        self.n_edges = 0
        self.widening = 1
        self.mean_return = 0
        self.squared_deviations = 0
        self.add_node(root, 0, 0)

    cdef inline i32 descend(self) except -1 nogil:
        """Lay a simulation's path. Returns the node to roll out from, or 0 if the simulation has ended."""
        cdef i32 node = 0
        cdef i32 length = 0
        cdef i32 known = self.n_nodes
        cdef Step* step
        cdef bint ended = False
        self.moves = 0
        while node < known and not ended:
            step = &self.path[length]
            step.edge = self.select(&self.nodes[node])
            node = self.follow(node, step)
            step.node = node
            ended = self.moves == self.depth or self.model.terminal[self.nodes[node].state]
            length += 1
        self.length = length
        return 0 if ended else node

    # The steps of a move, for an agent that walks the rollouts itself.

    cdef inline void plant_own_root(self) noexcept nogil:
        self.plant(self.take_root(self.true_state))

    cdef inline int simulate_up_to(self, Walk* walk) except -1 nogil:
        """Returns 1 if the simulation waits for the `walk` that it has filled in, and 0 if it is done."""
        cdef i32 leaf = self.descend()
        walk.total = 0
        if leaf and self.rollouts.needs_walk(walk, self.nodes[leaf].state, self.depth - self.moves, &self.stream):
            return 1
        return self.back_up(walk.total)

    cdef inline int move_as_recommended(self, Ledger ledger) except -1 nogil:
        return self.move(self.ground_pair(self.true_state, self.recommend()), ledger)

    cdef inline i32 select(self, Node* node) except -1 nogil:
        """An untried edge, drawn uniformly; or else the best by UCB1."""
        cdef i32 edge, best
        cdef double highest = -INFINITY
        cdef double exploration, bound
        if node.n_edges == 0:
            node.first_edge = self.n_edges
            self.list_choices(node)
            node.n_edges = self.n_edges - node.first_edge
        if node.n_tried < node.n_edges:
            best = node.first_edge + node.n_tried
            edge = best + random_below(&self.stream, node.n_edges - node.n_tried)
            self.edges[best].choice, self.edges[edge].choice = self.edges[edge].choice, self.edges[best].choice
            node.n_tried += 1
            return best
        exploration = self.widening * self.exploration[node.visits]
        best = node.first_edge
        for edge in range(node.first_edge, node.first_edge + node.n_edges):
            bound = self.edges[edge].mean + exploration * self.edges[edge].uncertainty
            best = edge if bound > highest else best
            highest = max(highest, bound)
        return best

    cdef inline i32 add_node(self, i32 state, i32 outcome, i32 sibling) noexcept nogil:
        self.nodes[self.n_nodes] = Node(
            state=state, visits=0, first_edge=0, n_edges=0, n_tried=0, outcome=outcome, sibling=sibling, option=-1
        )
        self.n_nodes += 1
        return self.n_nodes - 1

    cdef inline int add_edge(self, i32 choice) except -1 nogil:
        if self.n_edges == self.edges.shape[0]:
            self.make_room()
        self.edges[self.n_edges] = Edge(mean=0, uncertainty=0, total=0, visits=0, choice=choice, child=0)
        self.n_edges += 1
        return 0

    cdef int make_room(self) except -1 with gil:
        if self.n_edges >= 1 << 26:
            raise LimitError("the search tree has outgrown 2**26 edges; use fewer simulations")
        self.edges = np.concatenate([self.edges, np.empty(max(self.n_edges, 1024), EDGE)], dtype=EDGE)
        return 0

    cdef inline i32 child(self, i32 edge, i32 outcome, i32 state) noexcept nogil:
        """The node for an outcome of `edge`, made if it is new."""
        cdef i32 node = self.edges[edge].child
        while node and self.nodes[node].outcome != outcome:
            node = self.nodes[node].sibling
        if not node:
            node = self.add_node(state, outcome, self.edges[edge].child)
            self.edges[edge].child = node
        return node

    cdef inline void record(self, Step* step, double value) noexcept nogil:
        cdef Edge* edge = &self.edges[step.edge]
        self.nodes[step.node].visits += 1
        edge.visits += 1
        edge.total += value
        self.refresh(edge)

    cdef inline void refresh(self, Edge* edge) noexcept nogil:
        edge.mean = edge.total / edge.visits
        # Only shared statistics count past the table.
        edge.uncertainty = self.uncertainty[edge.visits] if edge.visits <= self.budget else 1 / sqrt(edge.visits)

    cdef inline void count_simulation(self, double value) noexcept nogil:
        """Note at the root that a simulation has ended with the return `value`."""
        cdef double deviation
        self.nodes[0].visits += 1
        if self.widening_rate > 0:
            deviation = value - self.mean_return
            self.mean_return += deviation / self.nodes[0].visits
            self.squared_deviations += deviation * (value - self.mean_return)
            self.widening = max(1.0, self.widening_rate * sqrt(self.squared_deviations / self.nodes[0].visits))

    cdef inline double best_mean(self, Node* node) noexcept nogil:
        """The highest mean among the tried edges."""
        cdef double highest = -INFINITY
        cdef i32 edge
        for edge in range(node.first_edge, node.first_edge + node.n_tried):
            highest = max(highest, self.edges[edge].mean)
        return highest

    cdef i32 best_edge(self, i32 node) noexcept nogil:
        """The tried edge with the best mean; ties are drawn uniformly."""
        cdef i32 first = self.nodes[node].first_edge
        cdef i32 end = first + self.nodes[node].n_tried
        cdef i32 best = 0
        cdef i32 ties = 0
        cdef i32 edge
        cdef double highest = self.best_mean(&self.nodes[node])
        for edge in range(first, end):
            if self.edges[edge].mean >= highest - TIE * fabs(highest) and reservoir_takes(&self.stream, &ties):
                best = edge
        return best

    def root_means(self, i32 state, u64 seed):
        """Search once from a ground state. Returns the mean return of each of its actions that was tried."""
        self.stream = new_stream(seed, 0)
        self.choose(state)
        means = {self.edges[edge].choice: self.edges[edge].mean for edge in range(self.nodes[0].n_tried)}
        return {
            self.ground.action[pair]: means[self.abstract_pair(pair)]
            for pair in range(self.ground.first_pair[state], self.ground.first_pair[state + 1])
            if self.abstract_pair(pair) in means
        }

    # The rules.

    cdef int list_choices(self, Node* node) except -1 nogil:
        """Add an edge for each thing that can be done in `node`."""
        cdef i32 i
        if node == &self.nodes[0]:
            for i in range(self.n_allowed):
                self.add_edge(self.allowed[i])
        else:
            for i in range(self.model.first_pair[node.state], self.model.first_pair[node.state + 1]):
                self.add_edge(i)
        return 0

    cdef i32 follow(self, i32 node, Step* step) noexcept nogil:
        """Take the step's edge out of `node`: set its reward, count its moves, and return the node that it reaches."""
        cdef i32 outcome = self.model.sample_outcome(self.edges[step.edge].choice, &self.stream)
        step.reward = self.model.reward[outcome]
        self.moves += 1
        return self.child(step.edge, outcome, self.model.next_state[outcome])

    cdef double roll_out(self, i32 node) noexcept nogil:
        return self.rollouts.draw(self.nodes[node].state, self.depth - self.moves, &self.stream)

    cdef int back_up(self, double value) except -1 nogil:
        """Record the return `value` of the path's last node along the path."""
        cdef i32 i
        for i in range(self.length - 1, -1, -1):
            value = self.path[i].reward + self.model.gamma * value
            self.record(&self.path[i], value)
        self.count_simulation(value)
        return 0

    cdef i32 recommend(self) noexcept nogil:
        """The pair to play."""
        return self.edges[self.best_edge(0)].choice
