# The lax bisimulation metric.

# A distance has settled once it grows by less than this share of itself.
cdef double SETTLED = 1e-12


@cython.final
cdef class LaxMetric:
    """Raises `distances` [n_states, n_states] to the fixed point. The rows of terminal states stay as given."""
    cdef Model model
    cdef Transport transport
    cdef double[:, ::1] distances
    cdef double[::1] low, high  # tables of bounds on the distance of each two pairs of the states being compared
    cdef i64 work

    def __init__(self, Model model not None, double[:, ::1] distances not None):
        self.model = model
        self.distances = distances
        self.transport = Transport(model, distances)
        self.low = np.empty(<i64>model.most_pairs * model.most_pairs + 1)
        self.high = np.empty(<i64>model.most_pairs * model.most_pairs + 1)

    cdef inline double pair_distance(self, i32 a, i32 b, double wasserstein) noexcept nogil:
        cdef double gap = fabs(self.model.mean_reward[a] - self.model.mean_reward[b])
        if gap <= 1e-14 * fabs(self.model.mean_reward[a]):
            gap = 0
        return (gap + wasserstein) / 2

    cdef double compare(self, i32 state, i32 other) except -1 nogil:
        """The Hausdorff distance of two states' actions. Transport is solved only where bounds leave it open."""
        cdef i32 first = self.model.first_pair[state]
        cdef i32 other_first = self.model.first_pair[other]
        cdef i32 rows = self.model.count_pairs(state)
        cdef i32 columns = self.model.count_pairs(other)
        cdef const i32* target = &self.model.next_state[0]
        cdef double* low = &self.low[0]
        cdef double* high = &self.high[0]
        cdef double found = self.distances[state, other]
        cdef double wasserstein, upper, highest_upper
        cdef i32 pair, other_pair, line, cell, open_cell
        cdef i64 n_outcomes = self.model.outcomes_from(state + 1) - self.model.outcomes_from(state)
        poll_interrupt(&self.work, n_outcomes * (self.model.outcomes_from(other + 1) - self.model.outcomes_from(other)))
        cell = 0
        for pair in range(first, first + rows):
            for other_pair in range(other_first, other_first + columns):
                if self.model.deterministic:
                    wasserstein = self.distances[target[pair], target[other_pair]]
                else:
                    wasserstein = self.transport.at_least(pair, other_pair)
                    high[cell] = INFINITY
                low[cell] = self.pair_distance(pair, other_pair, wasserstein)
                cell += 1
        if self.model.deterministic:
            for line in range(rows + columns):
                found = max(found, low[lowest_in_line(low, rows, columns, line)])
            return found

        # Tighten the line that could still raise the distance most, until none can.
        while True:
            open_cell = -1
            highest_upper = 0
            for line in range(rows + columns):
                cell = lowest_in_line(low, rows, columns, line)
                found = max(found, low[cell])
                upper = high[lowest_in_line(high, rows, columns, line)]
                if upper > highest_upper:
                    open_cell = cell
                    highest_upper = upper
            if highest_upper <= found * (1 + SETTLED / 10) + NEGLIGIBLE:
                return found
            pair = first + open_cell // columns
            other_pair = other_first + open_cell % columns
            if high[open_cell] == INFINITY:
                high[open_cell] = self.pair_distance(pair, other_pair, self.transport.at_most(pair, other_pair))
            else:
                wasserstein = self.transport.exactly(pair, other_pair, &self.work)
                high[open_cell] = self.pair_distance(pair, other_pair, wasserstein)
                low[open_cell] = high[open_cell]

    def run(self):
        """Gauss-Seidel in order of state, over the couples whose successors have moved apart."""
        cdef Predecessors before = Predecessors(self.model)
        cdef i32 n_states = self.model.n_states
        cdef u8[:, ::1] stale = np.ones((n_states, n_states), np.uint8)  # by (higher, lower) state
        cdef i32 state, other, i, j
        cdef bint changed = True
        cdef double distance
        with nogil:
            while changed:
                changed = False
                for state in range(n_states):
                    for other in range(state):
                        if not stale[state, other] or self.model.terminal[state] or self.model.terminal[other]:
                            continue
                        stale[state, other] = False
                        distance = self.compare(state, other)
                        if distance - self.distances[state, other] <= SETTLED * distance + NEGLIGIBLE:
                            continue
                        self.distances[state, other] = distance
                        self.distances[other, state] = distance
                        changed = True
                        for i in range(before.first[state], before.first[state + 1]):
                            for j in range(before.first[other], before.first[other + 1]):
                                stale[
                                    max(before.source[i], before.source[j]), min(before.source[i], before.source[j])
                                ] = True
                    poll_interrupt(&self.work, state)


cdef inline i32 lowest_in_line(const double* table, i32 rows, i32 columns, i32 line) noexcept nogil:
    """The cell in which a table is lowest in one line. The lines are its rows, and then its columns."""
    cdef i32 first, stride, length, k
    if line < rows:
        first = line * columns
        stride = 1
        length = columns
    else:
        first = line - rows
        stride = columns
        length = rows
    cdef i32 best = first
    for k in range(1, length):
        if table[first + k * stride] < table[best]:
            best = first + k * stride
    return best
