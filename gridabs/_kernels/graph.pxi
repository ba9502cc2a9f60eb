# Graph search: one node a state, kept between moves, explored where an optimist would go.

@cython.final
cdef class GraphSearch(Searcher):
    cdef u8[::1] looked_up  # by pair
    cdef double[::1] upper, lower  # by state: bounds on its value, given what has been looked up
    cdef i32[::1] known_pair, known_state  # this episode's look-ups, in order
    cdef i32[::1] queue, tips
    cdef u8[::1] queued
    cdef i32 n_known
    cdef bint goal_seen  # an ending that pays as well as any
    cdef double gamma, step, ceiling, floor, tolerance
    cdef double best_value  # a second result of `best_pair`

    def __init__(self, Model ground not None, quotient, i32 budget):
        super().__init__(ground, quotient, budget)
        cdef i32 n = self.model.n_states, m = self.model.n_pairs
        # Without a discount, optimism would never tire of a loop.
        self.gamma = min(max(ground.gamma, 1e-3), 0.999)
        self.tolerance = 1e-3 * (1 - self.gamma)
        # Values are held relative to wandering for ever at the best step reward, so far ones keep their precision.
        self.step = ground.step_rewards[1] if isfinite(ground.step_rewards[1]) else 0
        wandering = self.step / (1 - self.gamma)
        self.ceiling = max(ground.end_rewards[1] - wandering, 0)
        self.floor = min(ground.end_rewards[0] - wandering, (ground.step_rewards[0] - self.step) / (1 - self.gamma), 0)
        self.upper = np.where(self.model.terminal, -wandering, self.ceiling)
        self.lower = np.where(self.model.terminal, -wandering, self.floor)
        self.looked_up, self.queue, self.queued = np.zeros(m, np.uint8), np.empty(n, np.int32), np.zeros(n, np.uint8)
        self.known_pair, self.known_state, self.tips = (np.empty(size, np.int32) for size in (m, m, n))

    cdef int begin(self, i64 episode) except -1 nogil:
        cdef i32 i
        for i in range(self.n_known):
            self.looked_up[self.known_pair[i]] = False
            self.upper[self.known_state[i]], self.lower[self.known_state[i]] = self.ceiling, self.floor
        self.n_known, self.goal_seen = 0, False
        return 0

    cdef i32 decide(self, i32 root) except -1 nogil:
        cdef i32 before = self.n_known, pair, left, n_tips, i, j
        for i in range(1, self.n_allowed):  # ties go to the first, whose bound is settled, so the order must be fair
            j = random_below(&self.stream, i + 1)
            self.allowed[i], self.allowed[j] = self.allowed[j], self.allowed[i]
        while True:
            left = self.budget - (self.n_known - before)
            n_tips = self.find_tips(max(left, 1))
            if not (left and n_tips):
                break
            for i in range(n_tips):
                self.look_up(self.tips[i], root)
        self.simulations += self.n_known - before
        if n_tips and self.goal_seen:  # look-ups work from afar, so a known way beats walking to the unknown
            self.raise_lower_bounds()
            pair = self.best_pair(-1, &self.lower[0], self.floor, False)
            if self.best_value > max(self.floor, 0):
                return pair
        return self.best_pair(-1, &self.upper[0], self.ceiling, False)

    cdef inline i32 best_pair(self, i32 state, const double* values, double untried, bint draw) noexcept nogil:
        """The best pair by `values`, whose value is left in `best_value`. State -1 is the root, with its own pairs.

        A known pair goes before an untried one that promises no more. `draw` picks among untried ones uniformly.
        """
        cdef i32 first = 0 if state < 0 else self.model.first_pair[state], i, pair, best = -1, ties = 0
        cdef i32 end = self.n_allowed if state < 0 else self.model.first_pair[state + 1]
        cdef double value, rank, highest = -INFINITY
        for i in range(first, end):
            pair, value, rank = self.allowed[i] if state < 0 else i, untried, untried
            if self.looked_up[pair]:
                value = pair_value(self.model, values, self.gamma, pair, self.step)
                rank = value + TIE * fabs(value) + NEGLIGIBLE
            if rank > highest:
                best, highest, ties, self.best_value = pair, rank, 1, value
            elif draw and rank == highest and not self.looked_up[pair] and wins_draw(&self.stream, &ties):
                best = pair
        return best

    cdef inline bint exceeds(self, double a, double b) noexcept nogil:
        return a - b > self.tolerance * fabs(a) + NEGLIGIBLE

    cdef inline i32 tighten(self, i32 state, bint* settled) noexcept nogil:
        """Lower the state's upper bound if that is due, and return its optimistic pair."""
        cdef i32 pair = self.best_pair(state, &self.upper[0], self.ceiling, False)
        if self.exceeds(self.upper[state], self.best_value):
            self.upper[state], settled[0] = self.best_value, False
        return pair

    cdef i32 find_tips(self, i32 most) except -1 nogil:
        """Fill `tips` with the nearest states, at `most`, in which the optimistic policy plays an untried pair.

        Upper bounds settle along the way. In a deterministic model the policy is a path, so it has one tip at most.
        """
        cdef i32 state, pair, outcome, head, count, i, n_tips
        cdef bint settled = False
        while not settled:
            state, pair = -1, self.best_pair(-1, &self.upper[0], self.ceiling, False)
            head, count, n_tips, settled = 0, 0, 0, True
            while True:
                if self.looked_up[pair]:
                    for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
                        i = self.model.next_state[outcome]
                        if not (self.queued[i] or self.model.terminal[i]):
                            self.queued[i], self.queue[count] = True, i
                            count += 1
                else:
                    self.tips[n_tips] = state
                    n_tips += 1
                if head == count or n_tips == most:
                    break
                state = self.queue[head]
                head += 1
                pair = self.tighten(state, &settled)
            for i in range(count - 1, -1, -1):
                self.queued[self.queue[i]] = False
                if not settled:
                    self.tighten(self.queue[i], &settled)
            self.tick(16 * count + 1)
        return n_tips

    cdef void look_up(self, i32 tip, i32 root) noexcept nogil:
        cdef i32 pair = self.best_pair(tip, &self.upper[0], self.ceiling, True), outcome
        self.looked_up[pair], self.known_pair[self.n_known] = True, pair
        self.known_state[self.n_known] = root if tip < 0 else tip
        self.n_known += 1
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            if self.model.terminal[self.model.next_state[outcome]]:  # by its reward: a cluster may hold holes too
                self.goal_seen |= self.model.reward[outcome] >= self.ground.end_rewards[1]

    cdef int raise_lower_bounds(self) except -1 nogil:
        cdef i32 i, k
        cdef bint rising = True, backwards = True
        cdef double value
        while rising:
            rising = False
            for i in range(self.n_known):
                k = self.n_known - 1 - i if backwards else i
                value = pair_value(self.model, &self.lower[0], self.gamma, self.known_pair[k], self.step)
                if self.exceeds(value, self.lower[self.known_state[k]]):
                    self.lower[self.known_state[k]], rising = value, True
            backwards = not backwards
            self.tick(4 * self.n_known)
        return 0
