# Which states lead to which, and in how many moves.

@cython.final
cdef class Predecessors:
    """For each state, the distinct non-terminal states that can move to it: source[first[s]:first[s + 1]]."""
    cdef i32[::1] first, source
    cdef i32 n_states

    def __init__(self, Model model not None, const u8[::1] pairs=None):
        cdef i32 n = model.n_states, state, pair, outcome, target, filling
        cdef i32[::1] first = np.zeros(n + 2, np.int32), latest = np.empty(n, np.int32), source = None
        cdef bint all_pairs = pairs is None
        cdef i64 work = 0
        for filling in range(2):  # count, then fill
            with nogil:
                latest[:] = -1
                for state in range(n):
                    if model.terminal[state]:
                        continue
                    for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                        if not (all_pairs or pairs[pair]):
                            continue
                        for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                            target = model.next_state[outcome]
                            if latest[target] != state:
                                latest[target] = state
                                if filling:
                                    source[first[target + 1]] = state
                                first[target + 2 - filling] += 1
                    breathe(&work, 8)
            if not filling:
                for state in range(n):
                    first[state + 2] += first[state + 1]
                source = np.empty(first[n + 1], np.int32)
        self.first, self.source, self.n_states = first, source, n

    cdef i32 search(self, const u8[::1] targets, i32[::1] steps, i32[::1] order) noexcept nogil:
        """Breadth first, backwards from `targets`. Fills `steps` and `order`, and returns the number reached."""
        cdef i32 state, i, head = 0, count = 0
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
    steps = np.empty(model.n_states, np.int32)
    Predecessors(model, pairs).search(targets, steps, np.empty(model.n_states, np.int32))
    return steps
