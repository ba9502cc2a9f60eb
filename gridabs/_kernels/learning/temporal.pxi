# Q-learning (Watkins 1989) and SARSA (Rummery and Niranjan 1994), with optimistic starts and epsilon-greedy moves.

@cython.final
cdef class TemporalLearner(Learner):
    cdef double[::1] q
    cdef double[::1] visits  # by slot; only counted where the rate falls
    cdef double gamma, initial, rate, halving
    cdef u64 exploring  # epsilon, out of 2**53
    cdef bint on_policy
    cdef i32 planned  # SARSA's next entry, or -1

    def __init__(self, experience, optimism, double epsilon, double rate, double halving, bint on_policy):
        super().__init__(experience)
        self.q = np.empty(len(experience.slot_action))
        self.visits = np.empty(len(experience.slot_action) if isfinite(halving) else 0)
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
        cdef i32 slot
        for slot in range(self.q.shape[0]):
            self.q[slot] = self.initial - noise * random_unit(&self.stream)
        self.visits[:] = 0
        self.planned = -1

    cdef inline Choice greedy(self, i32 state) noexcept nogil:
        """The first of the state's best entries."""
        cdef i32 first = self.first_entry[state]
        cdef Choice best = Choice(first, self.q[self.slot[first]])
        cdef double value
        cdef i32 entry
        for entry in range(first + 1, self.first_entry[state + 1]):
            value = self.q[self.slot[entry]]
            best.pair = entry if value > best.value else best.pair
            best.value = max(value, best.value)
        return best

    cdef inline i32 behave(self, i32 state, i32 greedy, u64* stream) noexcept nogil:
        if random_word(stream) >> 11 >= self.exploring:
            return greedy
        return self.first_entry[state] + random_below(stream, self.first_entry[state + 1] - self.first_entry[state])

    cdef i64 learn(self, i64 steps) except -1 nogil:
        cdef Place place = self.place  # these stay in registers
        cdef u64 stream = self.stream
        cdef i32 planned = self.planned
        cdef Choice best = self.greedy(place.state)
        cdef i32 entry, slot, cluster
        cdef double target, rate
        cdef i64 _
        for _ in range(steps):
            entry = planned if planned >= 0 else self.behave(place.state, best.pair, &stream)
            slot = self.slot[entry]
            cluster = self.label[place.state]
            target = self.move(&place, entry)
            if not self.model.terminal[place.state]:  # a time limit is no ending
                best = self.greedy(place.state)
                if self.on_policy:
                    planned = self.behave(place.state, best.pair, &stream)
                    target += self.gamma * self.q[self.slot[planned]]
                else:
                    target += self.gamma * best.value
            rate = self.rate
            if self.visits.shape[0]:
                rate *= self.halving / (self.halving + self.visits[slot])
                self.visits[slot] += 1
            target = self.q[slot] + rate * (target - self.q[slot])
            self.q[slot] = target if fabs(target) > NEGLIGIBLE else 0
            if self.is_over(&place):
                self.reset(&place)
                planned = -1
                best = self.greedy(place.state)
            elif self.label[place.state] == cluster:  # the update may have changed which is best
                best = self.greedy(place.state)
        self.place = place
        self.stream = stream
        self.planned = planned
        return steps * self.model.most_pairs

    cdef bint prefers(self, i32 slot, i32 other) noexcept nogil:
        return self.q[slot] > self.q[other]
