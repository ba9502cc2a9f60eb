# The Hausdorff distance between two weighted quotients.

@cython.final
cdef class Tables:
    """A weighted quotient whose outcomes are sorted by next state."""
    cdef const i32[::1] first_pair, action, first_outcome, next_state
    cdef const double[::1] probability
    cdef double[::1] mean_reward
    cdef i32 n_states

    def __init__(self, dict tables):
        cdef const double[::1] reward = tables["reward"]
        cdef i32 pair, outcome
        self.first_pair, self.action = tables["first_pair"], tables["action"]
        self.first_outcome, self.next_state = tables["first_outcome"], tables["next_state"]
        self.probability, self.n_states = tables["probability"], self.first_pair.shape[0] - 1
        self.mean_reward = np.zeros(self.action.shape[0])
        for pair in range(self.action.shape[0]):
            for outcome in range(self.first_outcome[pair], self.first_outcome[pair + 1]):
                self.mean_reward[pair] += self.probability[outcome] * reward[outcome]

    cdef inline Row row(self, i32 pair) noexcept nogil:
        cdef i32 first = self.first_outcome[pair], count = self.first_outcome[pair + 1] - first
        return Row(&self.next_state[first], &self.probability[first], count, self.mean_reward[pair])


cdef struct Row:
    const i32* place
    const double* mass
    i32 count
    double reward


cdef inline double row_distance(Row a, Row b) noexcept nogil:
    """The mean of the rewards' difference and the 1-Wasserstein distance on the line."""
    cdef i32 i = 0, j = 0, at = 0, place
    cdef double surplus = 0, moved = 0
    cdef bint from_a
    while i < a.count or j < b.count:
        from_a = j == b.count or (i < a.count and a.place[i] <= b.place[j])
        place = a.place[i] if from_a else b.place[j]
        moved += fabs(surplus) * (place - at)
        surplus += a.mass[i] if from_a else -b.mass[j]
        at, i, j = place, i + from_a, j + (not from_a)
    return (fabs(a.reward - b.reward) + moved) / 2


cdef inline double state_distance(Tables a, i32 s, Tables b, i32 t, double enough) noexcept nogil:
    """The largest distance over the actions, or any value from `enough` up. A missing action stays put, unpaid."""
    cdef i32 p = a.first_pair[s], q = b.first_pair[t]
    cdef double certain = 1, largest = 0
    cdef bint in_a, in_b
    while largest < enough and (p < a.first_pair[s + 1] or q < b.first_pair[t + 1]):
        in_a, in_b = p < a.first_pair[s + 1], q < b.first_pair[t + 1]
        if in_a and in_b:
            in_a, in_b = a.action[p] <= b.action[q], b.action[q] <= a.action[p]
        largest = max(
            largest,
            row_distance(a.row(p) if in_a else Row(&s, &certain, 1, 0), b.row(q) if in_b else Row(&t, &certain, 1, 0)),
        )
        p, q = p + in_a, q + in_b
    return largest


cdef double farthest(Tables a, Tables b, double found, i64* allowance) except -1 nogil:
    """The largest distance from a state of `a` to its nearest in `b`, or `found` if that is larger."""
    cdef i32 s, t, tried, nearest = 0
    cdef i64 work = 0, cost = 1 + a.next_state.shape[0] // a.n_states + b.next_state.shape[0] // b.n_states
    cdef double least, distance
    for s in range(a.n_states - 1, -1, -1):  # the farthest tends to come last, and a high `found` cuts searches short
        least, t, tried = INFINITY, nearest, 0
        while tried < b.n_states and least > found:
            distance = state_distance(a, s, b, t, least)
            if distance < least:
                least, nearest = distance, t
            t, tried = t - 1 if t else b.n_states - 1, tried + 1
            breathe(&work, cost)
        found = max(found, least)
        allowance[0] -= tried * cost
        if allowance[0] < 0:
            with gil:
                raise LimitError(f"comparing {a.n_states:,} clusters with {b.n_states:,} would take too long")
    return found


def hausdorff(Tables a not None, Tables b not None, i64 allowance):
    """Refuses once it has looked at `allowance` outcomes."""
    cdef double distance
    with nogil:
        distance = farthest(a, b, farthest(b, a, 0, &allowance), &allowance)
    return distance
