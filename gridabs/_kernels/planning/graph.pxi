# Graph search: one node a state, kept between moves, explored where an optimist would go.

cdef enum:
    ROOT = -1  # in place of a state: the root, which has only the pairs in `allowed`
    PATIENCE = 8  # times the size of the known graph: the work on single look-ups after which a batch is cheaper


cdef struct Choice:
    i32 pair
    double value


@cython.final
cdef class GraphSearch(LastingSearcher):
    cdef u8[::1] looked_up  # by pair
    cdef double[::1] upper, lower  # by state: bounds on its value, given what has been looked up
    cdef i32[::1] known_pair, known_state  # this episode's look-ups, in order
    cdef i32[::1] queue, tips
    cdef u8[::1] queued
    cdef i32 n_known
    cdef i64 known_outcomes
    cdef i64 visited  # the outcomes that finding tips has visited since the last batch of this search
    cdef bint may_batch
    cdef bint goal_seen  # an ending that pays as well as any
    cdef double gamma, tolerance
    # Values are held relative to never ending at the best step reward, so far ones keep their precision.
    cdef double best_step
    cdef double highest_value, lowest_value

    def __init__(self, Model ground not None, quotient, i32 budget, bint may_batch):
        super().__init__(ground, quotient, budget)
        self.may_batch = may_batch
        # Without a discount, optimism would never tire of a loop.
        self.gamma = min(max(ground.gamma, 1e-3), 0.999)
        self.tolerance = 1e-3 * (1 - self.gamma)
        self.best_step = ground.step_rewards[1] if isfinite(ground.step_rewards[1]) else 0
        cdef double never_ending = self.best_step / (1 - self.gamma)
        cdef double worst_never_ending = (ground.step_rewards[0] - self.best_step) / (1 - self.gamma)
        self.highest_value = max(ground.end_rewards[1] - never_ending, 0)
        self.lowest_value = min(ground.end_rewards[0] - never_ending, worst_never_ending, 0)
        self.upper = np.where(self.model.terminal, -never_ending, self.highest_value)
        self.lower = np.where(self.model.terminal, -never_ending, self.lowest_value)
        self.looked_up = np.zeros(self.model.n_pairs, np.uint8)
        self.known_pair = np.empty(self.model.n_pairs, np.int32)
        self.known_state = np.empty(self.model.n_pairs, np.int32)
        self.queue = np.empty(self.model.n_states, np.int32)
        self.queued = np.zeros(self.model.n_states, np.uint8)
        self.tips = np.empty(self.model.n_states, np.int32)

    cdef int begin(self, i64 episode) except -1 nogil:
        cdef i32 i
        for i in range(self.n_known):
            self.looked_up[self.known_pair[i]] = False
            self.upper[self.known_state[i]] = self.highest_value
            self.lower[self.known_state[i]] = self.lowest_value
        self.n_known = 0
        self.known_outcomes = 0
        self.goal_seen = False
        return 0

    cdef i32 decide(self, i32 root) except -1 nogil:
        cdef i32 known_before = self.n_known
        cdef i32 n_tips = self.search(root, self.budget)
        cdef Choice surest
        self.simulations += self.n_known - known_before
        if n_tips and self.goal_seen:  # look-ups work from afar, so a known way beats walking to the unknown
            self.raise_bounds(&self.lower[0])
            surest = self.best_choice(ROOT, &self.lower[0], self.lowest_value, False)
            if surest.value > max(self.lowest_value, 0):
                return surest.pair
        return self.optimistic(ROOT).pair

    cdef i32 search(self, i32 root, i32 budget) except -1 nogil:
        """Make up to `budget` look-ups. Returns 0 if an optimist has nothing more to look up."""
        cdef i32 known_before = self.n_known
        cdef i32 left, n_tips, untried, i, j
        for i in range(1, self.n_allowed):  # ties go to the first, whose bound is settled, so the order must be fair
            j = random_below(&self.stream, i + 1)
            self.allowed[i], self.allowed[j] = self.allowed[j], self.allowed[i]
        self.visited = 0
        while True:
            left = budget - (self.n_known - known_before)
            if self.may_batch and left and self.visited > 100_000 + PATIENCE * self.known_outcomes:
                self.look_up_nearest(root, min(left, self.n_known // 4 + 1))
                self.renew_upper_bounds()
                self.visited = 0
                continue
            n_tips = self.find_tips(max(left, 1))
            if not (left and n_tips):
                return n_tips
            for i in range(n_tips):
                untried = self.best_choice(self.tips[i], &self.upper[0], self.highest_value, True).pair
                self.look_up(untried, root if self.tips[i] == ROOT else self.tips[i])

    cdef int look_up_nearest(self, i32 root, i32 most) except -1 nogil:
        """Breadth first, whatever the bounds say, since keeping those settled takes longer the more is known."""
        cdef i32 count = 0
        cdef i32 head = 0
        cdef i32 i, pair
        for i in range(self.n_allowed):
            count = self.enqueue_targets(self.allowed[i], count) if self.looked_up[self.allowed[i]] else count
        while head < count and most:
            for pair in range(self.model.first_pair[self.queue[head]], self.model.first_pair[self.queue[head] + 1]):
                if most and not self.looked_up[pair]:
                    self.look_up(pair, self.queue[head])
                    most -= 1
                count = self.enqueue_targets(pair, count)
            head += 1
        for i in range(count):
            self.queued[self.queue[i]] = False
        return self.tick(16 * count)

    cdef int renew_upper_bounds(self) except -1 nogil:
        """From below, where one pass carries a value along a whole path. From above, each loop wears off slowly."""
        cdef i32 i, state, pair
        for i in range(self.n_known):
            state = self.known_state[i]
            self.upper[state] = self.lower[state]
            for pair in range(self.model.first_pair[state], self.model.first_pair[state + 1]):
                if not self.looked_up[pair]:
                    self.upper[state] = self.highest_value
                    break
        return self.raise_bounds(&self.upper[0])

    cdef inline i32 enqueue_targets(self, i32 pair, i32 count) noexcept nogil:
        """Add those that are new and not terminal to a `queue` of `count` states. Returns its new length."""
        cdef i32 outcome, target
        self.visited += self.model.count_outcomes(pair)
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            target = self.model.next_state[outcome]
            if not (self.queued[target] or self.model.terminal[target]):
                self.queued[target] = True
                self.queue[count] = target
                count += 1
        return count

    cdef i64 practise(self, i32 root, i64 wanted) except -1 nogil:
        cdef i32 known_before = self.n_known
        self.search(root, min(wanted, self.budget))
        return self.n_known - known_before

    cdef int conclude(self) except -1 nogil:
        return self.raise_bounds(&self.lower[0])

    cdef bint prefers(self, i32 pair, i32 other) noexcept nogil:
        return self.sure_value(pair) > self.sure_value(other)

    cdef inline double sure_value(self, i32 pair) noexcept nogil:
        if not self.looked_up[pair]:
            return -INFINITY
        return pair_value(self.model, &self.lower[0], self.gamma, pair, self.best_step)

    cdef inline Choice best_choice(self, i32 state, const double* values, double untried, bint draw) noexcept nogil:
        """The best pair by `values`, where one that has not been looked up is worth `untried`.

        A known pair goes before an untried one that promises no more. `draw` picks among untried ones uniformly.
        """
        cdef i32 first = 0 if state == ROOT else self.model.first_pair[state]
        cdef i32 end = self.n_allowed if state == ROOT else self.model.first_pair[state + 1]
        cdef Choice best = Choice(-1, 0)
        cdef double best_rank = -INFINITY
        cdef i32 ties = 0
        cdef i32 i, pair
        cdef double value, rank
        for i in range(first, end):
            pair = self.allowed[i] if state == ROOT else i
            if self.looked_up[pair]:
                value = pair_value(self.model, values, self.gamma, pair, self.best_step)
                rank = value + TIE * fabs(value) + NEGLIGIBLE
            else:
                value = untried
                rank = untried
            if rank > best_rank:
                best = Choice(pair, value)
                best_rank = rank
                ties = 1
            elif draw and rank == best_rank and not self.looked_up[pair] and reservoir_takes(&self.stream, &ties):
                best.pair = pair
        return best

    cdef inline Choice optimistic(self, i32 state) noexcept nogil:
        return self.best_choice(state, &self.upper[0], self.highest_value, False)

    cdef inline bint exceeds(self, double a, double b) noexcept nogil:
        return a - b > self.tolerance * fabs(a) + NEGLIGIBLE

    cdef inline i32 tighten(self, i32 state, bint* settled) noexcept nogil:
        """Lower the state's upper bound if that is due, and return its optimistic pair."""
        cdef Choice best = self.optimistic(state)
        if self.exceeds(self.upper[state], best.value):
            self.upper[state] = best.value
            settled[0] = False
        return best.pair

    cdef i32 find_tips(self, i32 most) except -1 nogil:
        """Fill `tips` with the nearest states, at `most`, in which the optimistic policy plays an untried pair.

        Upper bounds settle along the way. In a deterministic model the policy is a path, so it has one tip at most.
        """
        cdef i32 state, pair, head, count, i, n_tips
        cdef bint settled = False
        while not settled:
            state = ROOT
            pair = self.optimistic(ROOT).pair
            head = 0
            count = 0
            n_tips = 0
            settled = True
            while True:
                if self.looked_up[pair]:
                    count = self.enqueue_targets(pair, count)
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

    cdef void look_up(self, i32 pair, i32 state) noexcept nogil:
        cdef i32 outcome
        self.looked_up[pair] = True
        self.known_pair[self.n_known] = pair
        self.known_state[self.n_known] = state
        self.n_known += 1
        self.known_outcomes += self.model.count_outcomes(pair)
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            # The goal is told by its reward, since its cluster may hold holes too.
            if self.model.terminal[self.model.next_state[outcome]]:
                if self.model.reward[outcome] >= self.ground.end_rewards[1]:
                    self.goal_seen = True

    cdef int raise_bounds(self, double* bounds) except -1 nogil:
        """Sweep over the look-ups, backwards and forwards by turns, until none of the `bounds` rises."""
        cdef i32 i, known
        cdef bint rising = True
        cdef bint backwards = True
        cdef double value
        while rising:
            rising = False
            for i in range(self.n_known):
                known = self.n_known - 1 - i if backwards else i
                value = pair_value(self.model, bounds, self.gamma, self.known_pair[known], self.best_step)
                if self.exceeds(value, bounds[self.known_state[known]]):
                    bounds[self.known_state[known]] = value
                    rising = True
            backwards = not backwards
            self.tick(4 * self.known_outcomes)
        return 0
