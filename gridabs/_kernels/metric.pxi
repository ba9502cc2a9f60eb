# The lax bisimulation metric.

include "option.pxi"
include "tolerance.pxi"

# A distance has settled once it grows by less than this share of itself.
cdef double SETTLED = 1e-12


@cython.final
cdef class Transport:
    """The cost of moving one pair's outcomes onto another's: quick bounds, and the exact cost from `solver`."""
    cdef Model model
    cdef const double[:, ::1] cost  # by state; the caller changes it between calls
    cdef double[::1] surplus, room  # by outcome of the second pair
    cdef object solver
    cdef dict problems  # the solver's arguments, by shape
    cdef object masses_from, masses_to, costs
    cdef double[::1] mass_from, mass_to, flat_costs  # views of those three

    def __init__(self, Model model not None, const double[:, ::1] cost not None, solver):
        cdef i64 most = max(model.most_outcomes, 1)
        self.model, self.cost, self.solver, self.problems = model, cost, solver, {}
        self.surplus, self.room = np.empty(most), np.empty(most)
        self.masses_from, self.masses_to, self.costs = np.empty(most), np.empty(most), np.empty(most * most)
        self.mass_from, self.mass_to, self.flat_costs = self.masses_from, self.masses_to, self.costs

    cdef inline double at_least(self, i32 p, i32 q) noexcept nogil:
        """A feasible point of the dual: each source pays its cheapest route, and each sink the least that is left."""
        cdef i32 first = self.model.first_outcome[q], count = self.model.first_outcome[q + 1] - first, i, j
        cdef const i32* sink = &self.model.next_state[first]
        cdef const double* row
        cdef double* surplus = &self.surplus[0]
        cdef double total = 0, least
        for j in range(count):
            surplus[j] = INFINITY
        for i in range(self.model.first_outcome[p], self.model.first_outcome[p + 1]):
            row, least = &self.cost[self.model.next_state[i], 0], INFINITY
            for j in range(count):
                least = min(least, row[sink[j]])
            for j in range(count):
                surplus[j] = min(surplus[j], row[sink[j]] - least)
            total += self.model.probability[i] * least
        for j in range(count):
            total += self.model.probability[first + j] * surplus[j]
        return total

    cdef inline double at_most(self, i32 p, i32 q) noexcept nogil:
        """A feasible plan: each source in turn fills the cheapest sinks that have room."""
        cdef i32 first = self.model.first_outcome[q], count = self.model.first_outcome[q + 1] - first, i, j, best
        cdef const i32* sink = &self.model.next_state[first]
        cdef const double* row
        cdef double* room = &self.room[0]
        cdef double total = 0, left, least, moved
        memcpy(room, &self.model.probability[first], count * sizeof(double))
        for i in range(self.model.first_outcome[p], self.model.first_outcome[p + 1]):
            row, left = &self.cost[self.model.next_state[i], 0], self.model.probability[i]
            while left > 0:
                best, least = -1, INFINITY
                for j in range(count):
                    if room[j] > 0 and row[sink[j]] < least:
                        best, least = j, row[sink[j]]
                if best < 0:
                    break
                moved = min(left, room[best])
                total, left, room[best] = total + moved * least, left - moved, room[best] - moved
        return total

    cdef double exactly(self, i32 p, i32 q) except -1:
        cdef i32 source = self.model.first_outcome[p], m = self.model.first_outcome[p + 1] - source, i
        cdef i32 sink = self.model.first_outcome[q], n = self.model.first_outcome[q + 1] - sink, j
        cdef double scale = NEGLIGIBLE
        memcpy(&self.mass_from[0], &self.model.probability[source], m * sizeof(double))
        memcpy(&self.mass_to[0], &self.model.probability[sink], n * sizeof(double))
        for i in range(m):
            for j in range(n):
                self.flat_costs[i * n + j] = self.cost[
                    self.model.next_state[source + i], self.model.next_state[sink + j]
                ]
                scale = max(scale, self.flat_costs[i * n + j])
        for i in range(m * n):  # the solver's precision is absolute, and distances far from a goal are tiny
            self.flat_costs[i] /= scale
        shape = <i64>m << 32 | n
        if shape not in self.problems:
            self.problems[shape] = self.masses_from[:m], self.masses_to[:n], self.costs[:m * n].reshape(m, n), 2**30, 1
        _, cost, _, _, status = self.solver(*self.problems[shape])
        if status != 1:
            raise LimitError(f"the optimal-transport solver gave up, with the status {status}")
        return scale * max(<double>cost, 0.0)


@cython.final
cdef class LaxMetric:
    """Raises `distances` [n_states, n_states] to the fixed point. The rows of terminal states stay as given."""
    cdef Model model
    cdef Transport transport
    cdef double[:, ::1] distances
    cdef double[::1] low, high  # bounds on the distance of each two pairs of the states being compared
    cdef i64 work

    def __init__(self, Model model not None, double[:, ::1] distances not None, solver):
        self.model, self.distances, self.transport = model, distances, Transport(model, distances, solver)
        self.low, self.high = np.empty((2, <i64>model.most_pairs * model.most_pairs + 1))

    cdef inline double apart(self, i32 p, i32 q, double moved) noexcept nogil:
        cdef double reward = self.model.mean_reward[p], gap = fabs(reward - self.model.mean_reward[q])
        return ((gap if gap > 1e-14 * fabs(reward) else 0) + moved) / 2

    cdef double compare(self, i32 s, i32 t) except -1 nogil:
        """The Hausdorff distance of two states' actions. The solver runs only where bounds leave it open."""
        cdef i32 p = self.model.first_pair[s], m = self.model.first_pair[s + 1] - p, i
        cdef i32 q = self.model.first_pair[t], n = self.model.first_pair[t + 1] - q, j, line, at
        cdef const i32* target = &self.model.next_state[0]
        cdef double* low = &self.low[0]
        cdef double* high = &self.high[0]
        cdef double found = self.distances[s, t], least, most, widest
        for i in range(m):
            for j in range(n):
                if self.model.deterministic:
                    low[i * n + j] = self.apart(p + i, q + j, self.distances[target[p + i], target[q + j]])
                else:
                    low[i * n + j] = self.apart(p + i, q + j, self.transport.at_least(p + i, q + j))
                    high[i * n + j] = INFINITY
        breathe(
            &self.work,
            <i64>(self.model.outcomes_from(s + 1) - self.model.outcomes_from(s))
            * (self.model.outcomes_from(t + 1) - self.model.outcomes_from(t)),
        )
        if self.model.deterministic:
            for line in range(m + n):
                found = max(found, low[lowest_in_line(low, m, n, line)])
            return found
        while True:
            at, widest = -1, 0
            for line in range(m + n):
                i = lowest_in_line(low, m, n, line)
                least, most = low[i], high[lowest_in_line(high, m, n, line)]
                found = max(found, least)
                if most > widest:
                    at, widest = i, most
            if widest <= found * (1 + SETTLED / 10) + NEGLIGIBLE:
                return found
            i, j = p + at // n, q + at % n
            if high[at] == INFINITY:
                high[at] = self.apart(i, j, self.transport.at_most(i, j))
            else:
                with gil:
                    low[at] = high[at] = self.apart(i, j, self.transport.exactly(i, j))

    def run(self):
        """Gauss-Seidel in order of state, over the couples whose successors have moved apart."""
        cdef Predecessors before = Predecessors(self.model)
        cdef i32 n = self.model.n_states, s, t, i, j
        cdef u8[:, ::1] stale = np.ones((n, n), np.uint8)  # by (higher, lower) state
        cdef bint changed = True
        cdef double distance
        with nogil:
            while changed:
                changed = False
                for s in range(n):
                    for t in range(s):
                        if not stale[s, t] or self.model.terminal[s] or self.model.terminal[t]:
                            continue
                        stale[s, t] = False
                        distance = self.compare(s, t)
                        if distance - self.distances[s, t] <= SETTLED * distance + NEGLIGIBLE:
                            continue
                        self.distances[s, t] = self.distances[t, s] = distance
                        changed = True
                        for i in range(before.first[s], before.first[s + 1]):
                            for j in range(before.first[t], before.first[t + 1]):
                                stale[
                                    max(before.source[i], before.source[j]), min(before.source[i], before.source[j])
                                ] = True
                    breathe(&self.work, s)


cdef inline i32 lowest_in_line(const double* table, i32 m, i32 n, i32 line) noexcept nogil:
    """Where an m by n table is lowest in one line: rows are the lines below m, and columns the others."""
    cdef i32 first = line * n if line < m else line - m, stride = 1 if line < m else n, best = first, k
    for k in range(1, n if line < m else m):
        if table[first + k * stride] < table[best]:
            best = first + k * stride
    return best
