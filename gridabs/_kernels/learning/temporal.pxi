# Q-learning (Watkins 1989) and SARSA (Rummery and Niranjan 1994), with optimistic starts and epsilon-greedy moves.

CHOICE = np.dtype([("pair", np.int32), ("value", np.float64)], align=True)


@cython.final
cdef class TemporalLearner(Learner):
    cdef double[::1] q
    cdef const i32[::1] row  # by state: its first slot, where all have the `width` that is not 0
    cdef i32 width
    cdef Choice[::1] greediest  # by cluster, if there is a width: kept up to date, so that a step need not wait for it
    cdef double[::1] rises  # by slot: the updates that raised its value; only counted where the rate falls
    cdef double gamma, initial, rate, halving
    cdef u64 exploring  # epsilon, out of 2**53
    cdef bint on_policy
    cdef i32 planned  # SARSA's next choice, or -1

    def __init__(self, experience, optimism, double epsilon, double rate, double halving, bint on_policy):
        super().__init__(experience)
        self.q = np.empty(len(experience.slot_action))
        self.rises = np.empty(len(experience.slot_action) if isfinite(halving) else 0)
        self.row = experience.row
        self.width = 0 if experience.row is None else self.model.n_actions
        self.greediest = np.empty(len(experience.first_slot) - 1 if self.width else 0, CHOICE)
        self.gamma = optimism.gamma
        self.initial = optimism.highest
        self.exploring = <u64>(epsilon * 9007199254740992.0)
        self.rate = rate
        self.halving = halving
        self.on_policy = on_policy

    @property
    def values(self):
        """A copy of the value of each slot."""
        return np.array(self.q)

    cdef forget(self):
        cdef double noise = max(1e-12 * fabs(self.initial), 1e-200)  # breaks ties at random, at no cost to a step
        cdef i32 slot, state
        for slot in range(self.q.shape[0]):
            self.q[slot] = self.initial - noise * random_unit(&self.stream)
        for state in range(self.model.n_states if self.width else 0):
            self.greediest[self.label[state]] = self.find_greedy(state, self.width)
        self.rises[:] = 0
        self.planned = -1

    # These take the `width` as an argument, so that the compiler can make a loop of its own for maps.

    cdef inline i32 slot_of(self, i32 state, i32 choice, i32 width) noexcept nogil:
        """A choice is the place of an entry among those of its state."""
        return self.row[state] + choice if width else self.slot[self.first_entry[state] + choice]

    cdef inline i32 count_choices(self, i32 state, i32 width) noexcept nogil:
        return width if width else self.first_entry[state + 1] - self.first_entry[state]

    cdef inline Choice greedy(self, i32 state, i32 width) noexcept nogil:
        return self.greediest[self.label[state]] if width else self.find_greedy(state, width)

    cdef inline Choice find_greedy(self, i32 state, i32 width) noexcept nogil:
        """The first of the state's best choices."""
        cdef Choice best = Choice(0, self.q[self.slot_of(state, 0, width)])
        cdef double value
        cdef i32 choice
        for choice in range(1, self.count_choices(state, width)):
            value = self.q[self.slot_of(state, choice, width)]
            best.pair = max(best.pair, choice * (value > best.value))  # a branch here would be hard to predict
            best.value = max(value, best.value)
        return best

    cdef inline i32 behave(self, i32 state, i32 greedy, u64* stream, i32 width) noexcept nogil:
        if random_word(stream) >> 11 >= self.exploring:
            return greedy
        return random_below(stream, self.count_choices(state, width))

    cdef i64 learn(self, i64 steps) except -1 nogil:
        if self.width == 4:
            self.take_steps(steps, 4)
        else:
            self.take_steps(steps, self.width)
        return steps * self.model.most_pairs

    cdef inline void take_steps(self, i64 steps, i32 width) noexcept nogil:
        cdef Place place = self.place  # these stay in registers
        cdef u64 stream = self.stream
        cdef i32 planned = self.planned
        cdef Choice best
        cdef i32 choice, slot, state
        cdef double target, rate
        cdef i64 _
        for _ in range(steps):
            state = place.state
            choice = planned if planned >= 0 else self.behave(state, self.greedy(state, width).pair, &stream, width)
            slot = self.slot_of(state, choice, width)
            target = self.move(&place, (state * width if width else self.first_entry[state]) + choice)
            if not self.model.terminal[place.state]:  # a time limit is no ending
                best = self.greedy(place.state, width)
                if self.on_policy:
                    planned = self.behave(place.state, best.pair, &stream, width)
                    best.value = self.q[self.slot_of(place.state, planned, width)]
                target += self.gamma * best.value
            rate = self.rate
            if self.rises.shape[0]:
                rate *= self.halving / (self.halving + self.rises[slot])
                self.rises[slot] += target > self.q[slot]  # so that optimism wears off at the full rate
            target = self.q[slot] + rate * (target - self.q[slot])
            self.q[slot] = target if fabs(target) > NEGLIGIBLE else 0
            if width:
                self.greediest[self.label[state]] = self.find_greedy(state, width)
            if self.is_over(&place):
                self.reset(&place)
                planned = -1
        self.place = place
        self.stream = stream
        self.planned = planned

    cdef bint prefers(self, i32 slot, i32 other) noexcept nogil:
        return self.q[slot] > self.q[other]
