# An MDP's arrays as kernels see them. Making one checks all that kernels rely on.

@cython.final
cdef class Model:
    cdef readonly i32 n_states, n_pairs, n_actions
    cdef readonly i32 most_pairs, most_outcomes  # of any one state; of any one pair
    cdef readonly bint deterministic  # then pair p has the one outcome p
    cdef readonly bint complete  # every state has every action, so a pair is state * n_actions + action
    cdef readonly object expected_reward
    cdef readonly double gamma
    cdef const i32[::1] first_pair, action, first_outcome, next_state
    cdef const double[::1] probability, reward, mean_reward
    cdef const u8[::1] terminal, goal
    cdef readonly i32 likeliest_start
    cdef bint may_start_ended  # whether a terminal state can start
    cdef const i32[::1] starts  # the states that can start
    cdef const double[::1] cumulative_start  # their cumulative probabilities
    # The (lowest, highest) reward of the moves that do not end an episode, and of those that do.
    cdef readonly (double, double) step_rewards, end_rewards
    cdef double cancellation_bound  # a value below this may be rewards cancelling; 0 where all have one sign
    cdef Alias[::1] aliases  # by outcome, once `prepare_samples` has made them
    cdef bint has_aliases
    cdef const i32[:, ::1] coordinates
    cdef i64 longest_move  # in Manhattan distance, where there are coordinates

    def __init__(self, mdp):
        self.first_pair = mdp.first_pair
        self.action = mdp.action
        self.first_outcome = mdp.first_outcome
        self.next_state = mdp.next_state
        self.probability = mdp.probability
        self.reward = mdp.reward
        self.terminal = mdp.terminal
        self.goal = mdp.goal
        self.coordinates = mdp.coordinates
        self.gamma = mdp.gamma
        self.n_states = len(mdp.terminal)
        self.n_pairs = len(mdp.action)
        self.n_actions = mdp.n_actions
        self.deterministic = len(mdp.next_state) == self.n_pairs
        self.complete = self.n_pairs == <i64>self.n_states * self.n_actions
        if not len(mdp.goal) == len(mdp.start) == self.n_states:
            raise InputError(f"terminal, goal and start must each have one entry for each of {self.n_states} states")
        if not len(mdp.next_state) == len(mdp.probability) == len(mdp.reward):
            raise InputError("next_state, probability and reward must be equally long")
        self.most_pairs = longest_run("first_pair", self.first_pair, self.n_states, self.n_pairs)
        self.most_outcomes = longest_run("first_outcome", self.first_outcome, self.n_pairs, len(mdp.next_state))
        self.check_pairs()
        self.expected_reward = mdp.reward if self.deterministic else self.average_rewards()
        self.mean_reward = self.expected_reward
        self.measure_moves()
        self.read_starts(mdp.start)
        self.may_start_ended = mdp.terminal[np.asarray(self.starts)].any()

    cdef read_starts(self, distribution):
        starts = distribution.nonzero()[0]
        chances = distribution[starts]
        cumulative = chances.cumsum()
        if not (len(starts) and chances.min() > 0 and abs(cumulative[len(starts) - 1] - 1) < 1e-6):
            raise InputError("start must be a state, or probabilities that sum to 1")
        self.starts = starts.astype(np.int32)
        self.cumulative_start = cumulative
        self.likeliest_start = starts[chances.argmax()]

    cdef check_pairs(self):
        cdef i32 state, pair, outcome, previous
        cdef double total
        cdef i64 work = 0
        for state in range(self.n_states):
            if self.goal[state] and not self.terminal[state]:
                raise InputError(f"state {state} is a goal, so it must be terminal")
            if self.first_pair[state] == self.first_pair[state + 1] and not self.terminal[state]:
                raise InputError(f"state {state} has no action, so it must be terminal")
            previous = -1
            for pair in range(self.first_pair[state], self.first_pair[state + 1]):
                if not previous < self.action[pair] < self.n_actions:
                    raise InputError(f"state {state} must have rising actions from 0 to {self.n_actions - 1}")
                previous = self.action[pair]
                total = 0
                for outcome in range(self.first_outcome[pair], self.first_outcome[pair + 1]):
                    if not 0 <= self.next_state[outcome] < self.n_states:
                        self.refuse(state, pair, f"leads to the unknown state {self.next_state[outcome]}")
                    if not self.probability[outcome] > 0:
                        self.refuse(state, pair, f"has the probability {self.probability[outcome]}")
                    if not fabs(self.reward[outcome]) <= 1e100:
                        self.refuse(state, pair, f"has the reward {self.reward[outcome]}")
                    total += self.probability[outcome]
                if not fabs(total - 1) < 1e-6:
                    self.refuse(state, pair, f"has probabilities that sum to {total:.8g}, not 1")
            poll_interrupt(&work, 8)

    cdef refuse(self, i32 state, i32 pair, str fault):
        raise InputError(f"state {state}, action {self.action[pair]} {fault}".replace("nan", "NaN"))

    cdef void measure_moves(self) noexcept nogil:
        cdef double[2] low = [INFINITY, INFINITY]  # by whether the move ends the episode
        cdef double[2] high = [-INFINITY, -INFINITY]
        cdef bint placed = self.coordinates is not None
        cdef bint ends
        cdef i32 state, outcome
        cdef i64 longest = 1
        for state in range(self.n_states):
            if self.terminal[state]:
                continue
            for outcome in range(self.outcomes_from(state), self.outcomes_from(state + 1)):
                ends = self.terminal[self.next_state[outcome]] != 0
                if not low[ends] <= self.reward[outcome] <= high[ends]:
                    low[ends] = min(low[ends], self.reward[outcome])
                    high[ends] = max(high[ends], self.reward[outcome])
                if placed:
                    longest = max(longest, self.distance(state, self.next_state[outcome]))
        self.step_rewards = (low[0], high[0])
        self.end_rewards = (low[1], high[1])
        self.longest_move = longest
        cdef double largest_loss = -min(low[0], low[1])
        cdef double largest_gain = max(high[0], high[1])
        self.cancellation_bound = 1e-6 * max(min(largest_loss, largest_gain), 0)

    cdef inline i32 count_pairs(self, i32 state) noexcept nogil:
        return self.first_pair[state + 1] - self.first_pair[state]

    cdef inline i32 count_outcomes(self, i32 pair) noexcept nogil:
        return self.first_outcome[pair + 1] - self.first_outcome[pair]

    cdef inline i32 outcomes_from(self, i32 state) noexcept nogil:
        return self.first_outcome[self.first_pair[state]]

    cdef inline void prefetch_pairs(self, const i32* pairs, i64 count) noexcept nogil:
        """For one who reads `count` scattered pairs in turn: start loading later ones, in two stages."""
        if count > 16:
            prefetch(&self.first_outcome[pairs[16]])
            prefetch(&self.mean_reward[pairs[16]])
            prefetch(&self.next_state[self.first_outcome[pairs[8]]])
            prefetch(&self.probability[self.first_outcome[pairs[8]]])
            prefetch(&self.reward[self.first_outcome[pairs[8]]])

    cdef inline i64 distance(self, i32 a, i32 b) noexcept nogil:
        return (
            llabs(<i64>self.coordinates[a, 0] - self.coordinates[b, 0])
            + llabs(<i64>self.coordinates[a, 1] - self.coordinates[b, 1])
        )

    cdef average_rewards(self):
        result = np.zeros(self.n_pairs)
        cdef double[::1] mean = result
        cdef i32 pair, outcome
        cdef double total, size
        with nogil:
            for pair in range(self.n_pairs):
                total = 0
                size = 0
                for outcome in range(self.first_outcome[pair], self.first_outcome[pair + 1]):
                    total += self.probability[outcome] * self.reward[outcome]
                    size += fabs(self.probability[outcome] * self.reward[outcome])
                if fabs(total) > 1e-14 * size:  # anything less is what rounding leaves of rewards that cancel
                    mean[pair] = total
        result.flags.writeable = False
        return result

    cdef inline i32 find_pair(self, i32 state, i64 action) noexcept nogil:
        """The pair of `state` and `action`, or -1 if the state lacks the action."""
        cdef i32 pair
        if self.complete:
            return state * self.n_actions + action if 0 <= action < self.n_actions else -1
        for pair in range(self.first_pair[state], self.first_pair[state + 1]):
            if self.action[pair] == action:
                return pair
        return -1

    cdef inline i32 draw_outcome(self, i32 pair, u64* stream) noexcept nogil:
        if self.deterministic:
            return pair
        cdef i32 outcome = self.first_outcome[pair]
        cdef i32 last = self.first_outcome[pair + 1] - 1
        cdef double left = random_unit(stream)
        while outcome < last and left >= self.probability[outcome]:
            left -= self.probability[outcome]
            outcome += 1
        return outcome

    cdef prepare_samples(self):
        """Makes `sample_outcome` quick. It holds the GIL throughout, so threads may share the model."""
        if self.most_outcomes > FEW_OUTCOMES and not self.has_aliases:
            self.aliases = alias_tables(self.first_outcome, self.probability, self.most_outcomes)
            self.has_aliases = True

    cdef inline i32 sample_outcome(self, i32 pair, u64* stream) noexcept nogil:
        """As `draw_outcome`, for those who draw so often that tables pay."""
        if not self.has_aliases:
            return self.draw_outcome(pair, stream)
        cdef i32 own = self.first_outcome[pair] + random_below(stream, self.count_outcomes(pair))
        cdef Alias cell = self.aliases[own]
        return own if <u32>random_word(stream) < cell.share else cell.other

    cdef inline i32 draw_start(self, u64* stream) noexcept nogil:
        if self.starts.shape[0] == 1:
            return self.starts[0]
        return self.starts[first_above(&self.cumulative_start[0], 1, self.starts.shape[0] - 1, random_unit(stream))]


cdef inline i32 first_above(const double* rising, i64 stride, i32 count, double level) noexcept nogil:
    """The first index whose value exceeds `level`, or `count`."""
    cdef i32 low = 0
    cdef i32 middle
    while low < count:
        middle = low + (count - low) // 2
        if rising[middle * stride] > level:
            count = middle
        else:
            low = middle + 1
    return low


cdef i32 longest_run(str name, const i32[::1] first, i64 runs, i64 items) except -1:
    """Check that `first` cuts `items` into `runs`, and return the length of the longest."""
    cdef i64 longest = 0
    cdef i64 shortest = 0
    cdef i64 run, length
    if first.shape[0] == runs + 1 and first[0] == 0 and first[runs] == items:
        for run in range(runs):
            length = <i64>first[run + 1] - first[run]
            longest = max(longest, length)
            shortest = min(shortest, length)
        if shortest == 0:
            return longest
    raise InputError(f"{name} must hold {runs + 1} offsets that rise from 0 to {items}")
