# Which states lead to which, and in how many moves.

@cython.final
cdef class Predecessors:
    """For each state, the non-terminal states that can move to it: source[first[s]:first[s + 1]]."""
    cdef i32[::1] first, source
    cdef i32[::1] latest  # while building: the last source seen for each state
    cdef i32 n_states

    def __init__(self, Model model not None, const u8[::1] pairs=None):
        cdef i32 n = model.n_states
        cdef i32 state
        self.n_states = n
        self.first = np.zeros(n + 2, np.int32)  # counts go two places on, as in `group_by`
        # Slippery actions share their targets, so repeats are worth dropping only there.
        self.latest = None if model.deterministic else np.empty(n, np.int32)
        self.scan(model, pairs, False)
        for state in range(2, n + 2):
            self.first[state] += self.first[state - 1]
        self.source = np.empty(self.first[n + 1], np.int32)
        self.scan(model, pairs, True)
        self.latest = None

    cdef inline int scan(self, Model model, const u8[::1] pairs, bint filling) except -1:
        """Count each state's predecessors, or fill them in."""
        cdef i32 state, pair
        cdef i64 work = 0
        with nogil:
            if self.latest is not None:
                self.latest[:] = -1
            for state in range(self.n_states):
                if model.terminal[state]:
                    continue
                if pairs is None:
                    self.note(model, state, model.outcomes_from(state), model.outcomes_from(state + 1), filling)
                else:
                    for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                        if pairs[pair]:
                            self.note(model, state, model.first_outcome[pair], model.first_outcome[pair + 1], filling)
                poll_interrupt(&work, 8)
        return 0

    cdef inline void note(self, Model model, i32 state, i32 first, i32 end, bint filling) noexcept nogil:
        cdef i32 outcome, target
        cdef bint distinct = self.latest is not None
        for outcome in range(first, end):
            target = model.next_state[outcome]
            if distinct:
                if self.latest[target] == state:
                    continue
                self.latest[target] = state
            if filling:
                self.source[self.first[target + 1]] = state
                self.first[target + 1] += 1
            else:
                self.first[target + 2] += 1

    cdef i32 search(self, const u8[::1] targets, i32[::1] steps, i32[::1] order) noexcept nogil:
        """Breadth first, backwards from `targets`. Fills `steps` and `order`, and returns the number reached."""
        cdef i32 head = 0
        cdef i32 count = 0
        cdef i32 state, i
        for state in range(self.n_states):
            steps[state] = 0 if targets[state] else -1
            if targets[state]:
                order[count] = state
                count += 1
        while head < count:
            state = order[head]
            head += 1
            for i in range(self.first[state], self.first[state + 1]):
                if steps[self.source[i]] < 0:
                    steps[self.source[i]] = steps[state] + 1
                    order[count] = self.source[i]
                    count += 1
        return count


def steps_to(Model model not None, const u8[::1] targets not None, const u8[::1] pairs):
    """The fewest moves from each state to one of `targets`, by `pairs` alone unless that is None; -1 for no way."""
    steps = np.empty(model.n_states, np.int32)
    Predecessors(model, pairs).search(targets, steps, np.empty(model.n_states, np.int32))
    return steps


def reached_from_start(Model model not None, const u8[::1] played not None):
    """The states that the `played` pairs can reach, breadth first, and those of the pairs that are theirs."""
    cdef i32[::1] states = np.empty(model.n_states, np.int32)
    cdef i32[::1] pairs = np.empty(model.n_pairs, np.int32)
    cdef u8[::1] seen = np.zeros(model.n_states, np.uint8)
    cdef i32 n_states = model.starts.shape[0]
    cdef i32 n_pairs = 0
    cdef i32 head = 0
    cdef i32 state, pair, outcome, i
    with nogil:
        for i in range(n_states):
            states[i] = model.starts[i]
            seen[states[i]] = True
        while head < n_states:
            state = states[head]
            head += 1
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                if played[pair] and not model.terminal[state]:
                    pairs[n_pairs] = pair
                    n_pairs += 1
                    for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                        if not seen[model.next_state[outcome]]:
                            seen[model.next_state[outcome]] = True
                            states[n_states] = model.next_state[outcome]
                            n_states += 1
    return states.base[:n_states], pairs.base[:n_pairs]
