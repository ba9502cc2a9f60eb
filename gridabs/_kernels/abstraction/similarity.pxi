# The Hausdorff distance between two weighted quotients.

@cython.final
cdef class Tables:
    """A weighted quotient whose outcomes are sorted by next state."""
    cdef const i32[::1] first_pair, action, first_outcome, next_state
    cdef const double[::1] probability
    cdef double[::1] mean_reward
    cdef i32 n_states

    def __init__(self, first_pair, action, dict outcomes):
        cdef const double[::1] reward = outcomes["reward"]
        cdef i32 pair, outcome
        self.n_states = len(first_pair) - 1
        self.first_pair = first_pair
        self.action = action
        self.first_outcome = outcomes["first_outcome"]
        self.next_state = outcomes["next_state"]
        self.probability = outcomes["probability"]
        self.mean_reward = np.zeros(self.action.shape[0])
        for pair in range(self.action.shape[0]):
            for outcome in range(self.first_outcome[pair], self.first_outcome[pair + 1]):
                self.mean_reward[pair] += self.probability[outcome] * reward[outcome]

    cdef inline Row row(self, i32 pair) noexcept nogil:
        cdef i32 first = self.first_outcome[pair]
        cdef i32 count = self.first_outcome[pair + 1] - first
        return Row(&self.next_state[first], &self.probability[first], count, self.mean_reward[pair])


cdef struct Row:  # one pair
    const i32* next_state
    const double* probability
    i32 count
    double reward


cdef inline double row_distance(Row a, Row b) noexcept nogil:
    """The mean of the rewards' difference and the 1-Wasserstein distance on the line."""
    cdef i32 i = 0
    cdef i32 j = 0
    cdef i32 position = 0
    cdef double surplus = 0  # of a's mass over b's, up to `position`
    cdef double moved = 0
    while i < a.count or j < b.count:
        if j == b.count or (i < a.count and a.next_state[i] <= b.next_state[j]):
            moved += fabs(surplus) * (a.next_state[i] - position)
            surplus += a.probability[i]
            position = a.next_state[i]
            i += 1
        else:
            moved += fabs(surplus) * (b.next_state[j] - position)
            surplus -= b.probability[j]
            position = b.next_state[j]
            j += 1
    return (fabs(a.reward - b.reward) + moved) / 2


cdef inline double state_distance(Tables a, i32 a_state, Tables b, i32 b_state, double enough) noexcept nogil:
    """The largest distance over the actions, or any value from `enough` up. A missing action stays put, unpaid."""
    cdef i32 a_pair = a.first_pair[a_state]
    cdef i32 b_pair = b.first_pair[b_state]
    cdef i32 a_end = a.first_pair[a_state + 1]
    cdef i32 b_end = b.first_pair[b_state + 1]
    cdef double certain = 1
    cdef double largest = 0
    cdef double distance
    while largest < enough and (a_pair < a_end or b_pair < b_end):
        if b_pair == b_end or (a_pair < a_end and a.action[a_pair] < b.action[b_pair]):
            distance = row_distance(a.row(a_pair), Row(&b_state, &certain, 1, 0))
            a_pair += 1
        elif a_pair == a_end or b.action[b_pair] < a.action[a_pair]:
            distance = row_distance(Row(&a_state, &certain, 1, 0), b.row(b_pair))
            b_pair += 1
        else:
            distance = row_distance(a.row(a_pair), b.row(b_pair))
            a_pair += 1
            b_pair += 1
        largest = max(largest, distance)
    return largest


cdef double farthest(Tables a, Tables b, double found, i64* allowance) except -1 nogil:
    """The largest distance from a state of `a` to its nearest in `b`, or `found` if that is larger."""
    cdef i32 a_state, b_state, tried
    cdef i32 nearest = 0  # the search for the next state starts here
    cdef i64 work = 0
    cdef i64 cost = 1 + a.next_state.shape[0] // a.n_states + b.next_state.shape[0] // b.n_states
    cdef double least, distance
    # The farthest tends to come last, and a high `found` cuts searches short.
    for a_state in range(a.n_states - 1, -1, -1):
        least = INFINITY
        b_state = nearest
        tried = 0
        while tried < b.n_states and least > found:
            distance = state_distance(a, a_state, b, b_state, least)
            if distance < least:
                least = distance
                nearest = b_state
            b_state = b_state - 1 if b_state else b.n_states - 1
            tried += 1
            poll_interrupt(&work, cost)
        found = max(found, least)
        allowance[0] -= tried * cost
        if allowance[0] < 0:
            with gil:
                raise LimitError(f"comparing {a.n_states:,} clusters with {b.n_states:,} would take too long")
    return found


def hausdorff(Tables a not None, Tables b not None, i64 allowance):
    """Refuses once it has visited `allowance` transitions."""
    cdef double distance
    with nogil:
        distance = farthest(b, a, 0, &allowance)
        distance = farthest(a, b, distance, &allowance)
    return distance
