# The discounted return of uniformly random moves.

cdef enum:
    MOST_ENDINGS = 4
    LARGEST_TABLE = 1 << 22


@cython.final
cdef class Rollouts:
    """Draws rollouts of up to `depth` moves. Each thread takes its own with `for_one_thread`.

    Where all moves that go on pay the same, a return depends only on when and how the walk ends. That distribution
    is then tabulated, and a rollout is one draw from it; or, on a large model, it is walked if it can end at all.
    Otherwise it is always walked.
    """
    cdef Model model
    cdef Stock stock  # None unless moves have many outcomes; the only part that changes
    cdef readonly Walks walks  # None where there is a table, or `walks_of` gives none
    cdef readonly bint tabulated
    cdef i32 n_endings
    cdef double[MOST_ENDINGS] endings  # the distinct rewards for entering a terminal state
    cdef double[:, ::1] ended  # [moves * n_endings + ending, state]: the chance of ending so, or in an earlier row
    cdef double[::1] payoff  # the return of each row
    cdef double[::1] unended  # [moves]: the return of a walk that has not ended
    cdef const u32[::1] moves_to_end  # by state; None unless steps pay the same and there is no table

    def __init__(self, Model model not None, i32 depth, bint tabulate=True):
        self.model = model
        model.prepare_samples()
        self.moves_to_end = None
        if model.step_rewards[0] < model.step_rewards[1] or not depth:
            self.walks = walks_of(model)
            return
        discounts = model.gamma ** np.arange(depth, dtype=np.float64)
        step = model.step_rewards[0] if isfinite(model.step_rewards[0]) else 0
        unended = np.concatenate([[0], np.cumsum(step * discounts)])
        self.unended = unended
        self.tabulated = (
            tabulate and self.find_endings() and <i64>depth * self.n_endings * model.n_states <= LARGEST_TABLE
        )
        if not self.tabulated:
            self.moves_to_end = steps_to(model, model.terminal, None).view(np.uint32)  # so that -1 is far
            self.walks = walks_of(model)
            return
        endings = np.array(self.endings)[:self.n_endings]
        self.payoff = (unended[:depth, None] + discounts[:, None] * endings).ravel()
        self.ended = np.zeros((depth * self.n_endings, model.n_states))
        self.fill()

    cdef Rollouts for_one_thread(self):
        if self.tabulated or not self.model.has_aliases or self.model.n_states > MOST_STOCKED_STATES:
            return self
        cdef Rollouts own = Rollouts(self.model, 0, False)
        own.stock = Stock(self.model)
        return own

    cdef void begin(self) noexcept nogil:
        """An episode must not depend on those before it."""
        if self.stock is not None:
            self.stock.clear()

    cdef bint find_endings(self) noexcept:
        cdef i32 state, outcome
        for state in range(self.model.n_states):
            if self.model.terminal[state]:
                continue
            for outcome in range(self.model.outcomes_from(state), self.model.outcomes_from(state + 1)):
                if self.model.terminal[self.model.next_state[outcome]] and self.ending(outcome) == self.n_endings:
                    if self.n_endings == MOST_ENDINGS:
                        return False
                    self.endings[self.n_endings] = self.model.reward[outcome]
                    self.n_endings += 1
        self.n_endings = max(self.n_endings, 1)
        return True

    cdef inline i32 ending(self, i32 outcome) noexcept nogil:
        cdef i32 i = 0
        while i < self.n_endings and self.endings[i] != self.model.reward[outcome]:
            i += 1
        return i

    cdef int fill(self) except -1 nogil:
        cdef i32 row, state, outcome, target
        cdef i64 work = 0
        cdef double chance
        for row in range(self.ended.shape[0]):
            for state in range(self.model.n_states):
                if self.model.terminal[state]:
                    continue
                chance = 0
                for outcome in range(self.model.outcomes_from(state), self.model.outcomes_from(state + 1)):
                    target = self.model.next_state[outcome]
                    if self.model.terminal[target]:
                        if self.ending(outcome) <= row:
                            chance += self.model.probability[outcome]
                    elif row >= self.n_endings:
                        chance += self.model.probability[outcome] * self.ended[row - self.n_endings, target]
                self.ended[row, state] = chance / self.model.count_pairs(state)
            poll_interrupt(&work, self.model.next_state.shape[0])
        return 0

    cdef inline double draw(self, i32 state, i32 moves, u64* stream) noexcept nogil:
        """From a non-terminal state, with at least one move left."""
        cdef Walk walk
        if self.walks is not None:
            if self.needs_walk(&walk, state, moves, stream):
                self.walks.walk(&walk, 1)
            return walk.total
        if not self.tabulated:
            return self.walk_alone(state, moves, stream)
        cdef i32 last = moves * self.n_endings - 1
        cdef double level = random_unit(stream)
        if level >= self.ended[last, state]:
            return self.unended[moves]
        return self.payoff[first_above(&self.ended[0, state], self.model.n_states, last, level)]

    cdef inline bint needs_walk(self, Walk* walk, i32 state, i32 moves, u64* stream) noexcept nogil:
        """Fill in `walk`: with its total, if that is certain, and otherwise for `walks`."""
        if self.moves_to_end is not None and self.moves_to_end[state] > <u32>moves:
            walk.total = self.unended[moves]
            return False
        walk[0] = Walk(state=state, moves=moves, stream=random_word(stream), total=0)
        return True

    cdef double walk_alone(self, i32 state, i32 moves, u64* stream) noexcept nogil:
        cdef double total = 0
        cdef double discount = 1
        cdef bint is_stocked = self.stock is not None
        cdef bint may_stop = self.moves_to_end is not None
        cdef Move move
        cdef u64 local = stream[0]  # stays in a register
        while moves > 0 and discount > NEGLIGIBLE and not self.model.terminal[state]:
            if may_stop and self.moves_to_end[state] > <u32>moves:
                total += discount * self.unended[moves]
                break
            move = self.stock.take(state, &local) if is_stocked else self.random_move(state, &local)
            total += discount * move.reward
            state = move.state
            discount *= self.model.gamma
            moves -= 1
        stream[0] = local
        return total

    cdef inline Move random_move(self, i32 state, u64* stream) noexcept nogil:
        cdef i32 pair
        if self.model.complete:
            pair = state * self.model.n_actions + random_below(stream, self.model.n_actions)
        else:
            pair = self.model.first_pair[state] + random_below(stream, self.model.count_pairs(state))
        cdef i32 outcome = self.model.sample_outcome(pair, stream)
        return Move(self.model.reward[outcome], self.model.next_state[outcome])

    def sample(self, i32 state, i32 moves, i32 count, u64 stream):
        """`count` returns, for tests."""
        cdef Rollouts own = self.for_one_thread()
        return [own.draw(state, moves, &stream) for _ in range(count)]
