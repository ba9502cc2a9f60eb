# Shared MCTS: one node a state, kept for the whole episode, with optimism in place of rollouts.

@cython.final
cdef class SharedSearch(LastingSearcher):
    cdef Estimates estimates
    cdef i32[::1] path
    cdef i32 depth
    cdef double c

    def __init__(self, Model ground not None, quotient, i32 budget, i32 depth, double c, optimism):
        super().__init__(ground, quotient, budget)
        self.model.prepare_samples()
        self.estimates = Estimates(self.model.first_pair, self.model.terminal, optimism, 1)
        self.path = np.empty(depth, np.int32)
        self.depth = depth
        self.c = c

    cdef int begin(self, i64 episode) except -1 nogil:
        self.estimates.clear()
        return 0

    cdef i32 decide(self, i32 root) except -1 nogil:
        cdef i32 best = self.allowed[0]
        cdef i32 ties = 1
        cdef i32 i
        for i in range(self.budget):
            self.practise(root, 0)
        self.simulations += self.budget
        for i in range(1, self.n_allowed):
            if self.estimates.prefers(self.allowed[i], best):
                best = self.allowed[i]
                ties = 1
            elif not self.estimates.prefers(best, self.allowed[i]) and reservoir_takes(&self.stream, &ties):
                best = self.allowed[i]
        return best

    cdef i64 practise(self, i32 root, i64 wanted) except -1 nogil:
        """One simulation. Returns its moves."""
        cdef i32 state = root
        cdef i32 moves = 0
        cdef i32 pair, outcome, i
        while moves < self.depth and not self.model.terminal[state]:
            self.tick(self.estimates.refresh(state))
            pair = self.select(state, moves == 0)
            outcome = self.model.sample_outcome(pair, &self.stream)
            self.path[moves] = state
            self.estimates.record(state, pair, self.model.reward[outcome], self.model.next_state[outcome])
            state = self.model.next_state[outcome]
            moves += 1
        for i in range(moves - 1, -1, -1):
            self.tick(self.estimates.refresh(self.path[i]))
        return moves

    cdef inline i32 select(self, i32 state, bint at_root) noexcept nogil:
        """An untried pair, drawn uniformly; or else the most hopeful, with a bonus where chance may have misled."""
        cdef i32 first = self.model.first_pair[state]
        cdef i32 count = self.n_allowed if at_root else self.model.count_pairs(state)
        cdef Tally* tallies = self.estimates.tallies
        cdef i32 best = -1
        cdef i32 untried = 0
        cdef i64 visits = 0
        cdef i32 i, pair
        cdef double exploration = 0
        cdef double highest = -INFINITY
        cdef double bound
        for i in range(count):
            pair = self.allowed[i] if at_root else first + i
            visits += tallies[pair].visits
            if not tallies[pair].visits and reservoir_takes(&self.stream, &untried):
                best = pair
        if untried:
            return best
        if not self.model.deterministic:
            exploration = self.c * self.estimates.deviation_at(state) * sqrt(log(visits + 1))
        for i in range(count):
            pair = self.allowed[i] if at_root else first + i
            bound = tallies[pair].q.upper
            if exploration and self.model.count_outcomes(pair) > 1:
                bound += exploration * sqrt(tallies[pair].weight)
            best = pair if bound > highest else best
            highest = max(highest, bound)
        return best

    cdef bint prefers(self, i32 pair, i32 other) noexcept nogil:
        return self.estimates.prefers(pair, other)
