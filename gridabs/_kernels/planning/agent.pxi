# Playing episodes. An agent supplies the choice of move; one agent serves one thread.

cdef enum:
    GIVE_UP = -2


cdef class Agent:
    cdef Model ground
    cdef u64 stream  # of the current episode
    cdef i64 work
    cdef readonly i64 simulations
    cdef public bint cancelled  # set from another thread to end `play` early

    def __init__(self, Model ground not None):
        self.ground = ground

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
        cdef i64 episode
        cdef i32 state = -1
        cdef i32 pair, outcome, step
        cdef double total, discount
        with nogil:
            for episode in range(first, end):
                self.stream = new_stream(seed, episode)
                state = self.ground.draw_start(&self.stream)
                step = 0
                total = 0
                discount = 1
                self.begin(episode)
                while step < max_steps and not self.ground.terminal[state]:
                    pair = self.choose(state)
                    if pair == GIVE_UP:
                        total += discount * self.forfeit(max_steps - step)
                        break
                    outcome = self.ground.draw_outcome(pair, &self.stream)
                    total += discount * self.ground.reward[outcome]
                    state = self.ground.next_state[outcome]
                    step += 1
                    discount = discount * self.ground.gamma if discount > NEGLIGIBLE else 0
                    if trace is not None:
                        with gil:
                            trace.append((pair, outcome))
                    self.tick(4)
                returns[episode] = total
                steps[episode] = step
                solved[episode] = self.ground.goal[state]
                self.tick(4)
        return state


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
        cdef i32 root = state if self.state_of is None else self.state_of[state]
        cdef i32 first = self.ground.first_pair[state]
        cdef i32 end = self.ground.first_pair[state + 1]
        cdef i32 root_first = self.model.first_pair[root]
        cdef i32 pair, abstract, i, decided
        cdef i32 chosen = first
        cdef i32 matches = 0
        self.n_allowed = 0
        for pair in range(first, end):
            abstract = self.abstract_pair(pair)
            if not self.listed[abstract - root_first]:
                self.listed[abstract - root_first] = True
                self.allowed[self.n_allowed] = abstract
                self.n_allowed += 1
        for i in range(self.n_allowed):
            self.listed[self.allowed[i] - root_first] = False
        decided = self.decide(root)
        for pair in range(first, end):
            if self.abstract_pair(pair) == decided and reservoir_takes(&self.stream, &matches):
                chosen = pair
        return chosen


cdef inline bint reservoir_takes(u64* stream, i32* seen) noexcept nogil:
    """Reservoir sampling: whether one more candidate replaces the choice, so that in the end all are equally likely."""
    seen[0] += 1
    return seen[0] == 1 or random_below(stream, seen[0]) == 0
