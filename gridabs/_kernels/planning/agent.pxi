# Playing episodes. An agent supplies the choice of move; one agent serves one thread.

cdef enum:
    GIVE_UP = -2


@cython.final
cdef class Ledger:
    """Where episodes are written down."""
    cdef double[::1] returns
    cdef i64[::1] steps
    cdef u8[::1] solved
    cdef list trace


cdef class Agent:
    cdef Model ground
    cdef readonly i32 lanes  # the episodes that it plays at once
    # Of the current episode.
    cdef u64 stream
    cdef i64 episode
    cdef i32 true_state, moves_made, moves_left
    cdef double earned, discount
    cdef i64 work
    cdef readonly i64 simulations
    cdef public bint cancelled  # set from another thread to end `play` early

    def __init__(self, Model ground not None):
        self.ground = ground
        self.lanes = 1
        self.moves_left = 2**31 - 1

    cdef int begin(self, i64 episode) except -1 nogil:
        return 0

    cdef i32 choose(self, i32 state) except -1 nogil:
        """The ground pair to play, or GIVE_UP."""
        return GIVE_UP

    cdef inline int tick(self, i64 done) except -1 nogil:
        if self.cancelled:
            with gil:
                raise InterruptedError
        return poll_interrupt(&self.work, done)

    cdef double forfeit(self, i32 moves) noexcept nogil:
        """What giving up earns with `moves` left: no more than the worst play could, so that it never pays."""
        cdef double gamma = self.ground.gamma
        cdef double worst_step = min(self.ground.step_rewards[0], 0)
        cdef double extra_at_end = min(self.ground.end_rewards[0] - worst_step, 0)
        cdef double discounted_moves = moves if gamma == 1 else (1 - pow(gamma, moves)) / (1 - gamma)
        return worst_step * discounted_moves + extra_at_end

    def play(
        self, u64 seed, i64 first, i64 end, i32 max_steps, double[::1] returns, i64[::1] steps, u8[::1] solved,
        list trace=None,
    ):
        """Play episodes `first` to `end` into those places of the arrays, and return the last state.

        `trace` gets the (pair, outcome) of each move.
        """
        cdef Ledger ledger = Ledger()
        cdef i32 state
        ledger.returns = returns
        ledger.steps = steps
        ledger.solved = solved
        ledger.trace = trace
        with nogil:
            state = self.play_episodes(ledger, seed, first, end, max_steps)
        return state

    cdef i32 play_episodes(self, Ledger ledger, u64 seed, i64 first, i64 end, i32 max_steps) except -1 nogil:
        cdef i64 episode
        for episode in range(first, end):
            self.start(seed, episode, max_steps)
            while not self.is_over():
                self.move(self.choose(self.true_state), ledger)
                self.tick(4)
            self.finish(ledger)
            self.tick(4)
        return self.true_state

    cdef inline int start(self, u64 seed, i64 episode, i32 max_steps) except -1 nogil:
        self.stream = new_stream(seed, episode)
        self.episode = episode
        self.true_state = self.ground.draw_start(&self.stream)
        self.moves_made = 0
        self.moves_left = max_steps
        self.earned = 0
        self.discount = 1
        return self.begin(episode)

    cdef inline bint is_over(self) noexcept nogil:
        return self.moves_left == 0 or self.ground.terminal[self.true_state]

    cdef inline int move(self, i32 pair, Ledger ledger) except -1 nogil:
        if pair == GIVE_UP:
            self.earned += self.discount * self.forfeit(self.moves_left)
            self.moves_left = 0
            return 0
        cdef i32 outcome = self.ground.draw_outcome(pair, &self.stream)
        self.earned += self.discount * self.ground.reward[outcome]
        self.true_state = self.ground.next_state[outcome]
        self.moves_made += 1
        self.moves_left -= 1
        self.discount = self.discount * self.ground.gamma if self.discount > NEGLIGIBLE else 0
        if ledger.trace is not None:
            with gil:
                ledger.trace.append((pair, outcome))
        return 0

    cdef inline i32 finish(self, Ledger ledger) noexcept nogil:
        """Write the episode down, and return its last state."""
        ledger.returns[self.episode] = self.earned
        ledger.steps[self.episode] = self.moves_made
        ledger.solved[self.episode] = self.ground.goal[self.true_state]
        return self.true_state


@cython.final
cdef class PythonAgent(Agent):
    """Plays `policies(episode)`, a function from a state to its pair (or None) and the simulations that it ran."""
    cdef object policies, policy

    def __init__(self, Model ground not None, policies):
        super().__init__(ground)
        self.policies = policies

    cdef int begin(self, i64 episode) except -1 nogil:
        with gil:
            self.policy = self.policies(episode)
        return 0

    cdef i32 choose(self, i32 state) except -1 nogil:
        with gil:
            pair, simulations = self.policy(state)
            self.simulations += simulations
            return GIVE_UP if pair is None else pair


cdef class Searcher(Agent):
    """Searches the ground model or a quotient, choosing at the root among the actions that the true state has."""
    cdef Model model
    cdef const i32[::1] state_of, pair_of  # None on the ground model
    cdef i32[::1] allowed  # the root's pairs in `model`
    cdef u8[::1] listed  # by the root's action; all false between moves
    cdef i32 n_allowed, budget

    def __init__(self, Model ground not None, quotient, i32 budget):
        super().__init__(ground)
        if quotient is None:
            self.model = ground
            self.state_of = None
            self.pair_of = None
        else:
            self.model = quotient.mdp.kernel
            self.state_of = quotient.state_of
            self.pair_of = quotient.pair_of
        self.allowed = np.empty(ground.most_pairs, np.int32)
        self.budget = budget
        self.listed = np.zeros(self.model.most_pairs, np.uint8)

    cdef i32 decide(self, i32 root) except -1 nogil:
        """One of the allowed pairs."""
        return self.allowed[0]

    cdef inline i32 abstract_pair(self, i32 pair) noexcept nogil:
        return pair if self.pair_of is None else self.pair_of[pair]

    cdef i32 choose(self, i32 state) except -1 nogil:
        return self.ground_pair(state, self.decide(self.take_root(state)))

    cdef inline i32 ground_pair(self, i32 state, i32 decided) noexcept nogil:
        """One of those of `state` that the pair `decided` stands for, drawn uniformly."""
        cdef i32 chosen = self.ground.first_pair[state]
        cdef i32 matches = 0
        cdef i32 pair
        for pair in range(self.ground.first_pair[state], self.ground.first_pair[state + 1]):
            if self.abstract_pair(pair) == decided and reservoir_takes(&self.stream, &matches):
                chosen = pair
        return chosen

    cdef i32 take_root(self, i32 state) noexcept nogil:
        """Allow the pairs of a ground state, and return its state in `model`."""
        cdef i32 root = state if self.state_of is None else self.state_of[state]
        cdef i32 root_first = self.model.first_pair[root]
        cdef i32 pair, abstract, i
        self.n_allowed = 0
        for pair in range(self.ground.first_pair[state], self.ground.first_pair[state + 1]):
            abstract = self.abstract_pair(pair)
            if not self.listed[abstract - root_first]:
                self.listed[abstract - root_first] = True
                self.allowed[self.n_allowed] = abstract
                self.n_allowed += 1
        for i in range(self.n_allowed):
            self.listed[self.allowed[i] - root_first] = False
        return root


cdef class LastingSearcher(Searcher):
    """A searcher that keeps what it learns, so that it can be trained from the start as a learner is."""
    cdef i64 trained

    def restart(self, u64 seed, i64 run):
        """Forget all, and draw from the stream `run` of `seed`."""
        self.stream = new_stream(seed, run)
        self.trained = 0
        self.begin(run)

    def train(self, i64 until):
        """Search from drawn starts until about that much work has been done in all, and return how much it is."""
        cdef i32 idle = 0
        cdef i32 start
        cdef i64 done
        with nogil:
            while self.trained < until and idle < min(8 * self.ground.starts.shape[0] - 7, 4096):
                start = self.ground.draw_start(&self.stream)
                done = 0 if self.ground.terminal[start] else self.practise(self.take_root(start), until - self.trained)
                self.trained += done
                idle = 0 if done else idle + 1
        return self.trained

    def policy(self):
        """A mask of the ground pairs among which it would now draw, without more search."""
        cdef u8[::1] chosen = np.zeros(self.ground.n_pairs, np.uint8)
        cdef i32 state, first, best, pair
        with nogil:
            self.conclude()
            for state in range(self.ground.n_states):
                if self.ground.terminal[state]:
                    continue
                first = self.ground.first_pair[state]
                best = self.abstract_pair(first)
                for pair in range(first + 1, self.ground.first_pair[state + 1]):
                    if self.prefers(self.abstract_pair(pair), best):
                        best = self.abstract_pair(pair)
                for pair in range(first, self.ground.first_pair[state + 1]):
                    chosen[pair] = self.abstract_pair(pair) == best
        return chosen.base.view(np.bool_)

    cdef i64 practise(self, i32 root, i64 wanted) except -1 nogil:
        """Do some of the `wanted` work from `root`, and return how much."""
        return 0

    cdef int conclude(self) except -1 nogil:
        """Get ready for `prefers`."""
        return 0

    cdef bint prefers(self, i32 pair, i32 other) noexcept nogil:
        return False


cdef inline bint reservoir_takes(u64* stream, i32* seen) noexcept nogil:
    """Reservoir sampling: whether one more candidate replaces the choice, so that in the end all are equally likely."""
    seen[0] += 1
    return seen[0] == 1 or random_below(stream, seen[0]) == 0
