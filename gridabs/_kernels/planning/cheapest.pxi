# Searches for the cheapest way to a goal, in a deterministic model whose pairs have costs.

cdef struct Entry:
    double priority
    double cost  # so far; among equal priorities the highest goes first, as it is the nearest to a goal
    i32 state

ENTRY = np.dtype([("priority", np.float64), ("cost", np.float64), ("state", np.int32)], align=True)


cdef inline bint goes_before(const Entry* a, const Entry* b) noexcept nogil:
    return a.priority < b.priority or (a.priority == b.priority and a.cost > b.cost)


@cython.final
cdef class Heap:
    cdef Entry[::1] entries
    cdef i64 count

    def __init__(self):
        self.entries = np.empty(1024, ENTRY)

    cdef inline int push(self, Entry entry) except -1 nogil:
        cdef i64 at = self.count
        if at == self.entries.shape[0]:
            with gil:
                self.entries = np.resize(self.entries.base, 2 * at)
        self.count += 1
        while at and goes_before(&entry, &self.entries[(at - 1) >> 1]):
            self.entries[at] = self.entries[(at - 1) >> 1]
            at = (at - 1) >> 1
        self.entries[at] = entry
        return 0

    cdef inline Entry pop(self) noexcept nogil:
        cdef Entry first = self.entries[0]
        cdef i64 at = 0
        cdef i64 child = 1
        self.count -= 1
        while child < self.count:
            if child + 1 < self.count and goes_before(&self.entries[child + 1], &self.entries[child]):
                child += 1
            if not goes_before(&self.entries[child], &self.entries[self.count]):
                break
            self.entries[at] = self.entries[child]
            at = child
            child = 2 * at + 1
        self.entries[at] = self.entries[self.count]
        return first


def costs_to_goal(Model model not None, const double[::1] cost not None, const i32[::1] pair_state not None):
    """The least cost from each state to a goal, or infinity; and the moves of such a way. By Dijkstra's algorithm."""
    cdef double[::1] least = np.where(model.goal, 0, np.inf)
    cdef i32[::1] moves = np.zeros(model.n_states, np.int32)
    cdef i32[::1] first_arrival, arrival
    cdef Heap heap = Heap()
    cdef Entry entry
    cdef i32 state, i
    cdef double total
    cdef i64 work = 0
    first_arrival, arrival = group_by(model.next_state, model.n_states)
    with nogil:
        for state in range(model.n_states):
            if model.goal[state]:
                heap.push(Entry(0, 0, state))
        while heap.count:
            entry = heap.pop()
            if entry.priority > least[entry.state]:
                continue
            for i in range(first_arrival[entry.state], first_arrival[entry.state + 1]):
                state = pair_state[arrival[i]]
                total = entry.priority + cost[arrival[i]]
                if total < least[state] and not model.terminal[state]:
                    least[state] = total
                    moves[state] = moves[entry.state] + 1
                    heap.push(Entry(total, -moves[state], state))
            poll_interrupt(&work, 32)
    return least.base, moves.base


def cheapest_first(
    Model model not None,
    const double[::1] cost,
    const double[::1] estimates,
    estimate,
    bint greedy,
    i32 start,
    const i32[::1] waypoints not None,
):
    """The pairs of a path to a goal, or None; and the number of expansions.

    With no `cost`, each move costs 1. With no `estimates`, `estimate(state)` is called once for each state reached.
    Infinity rules a state out. A state is expanded again if a cheaper way to it turns up, so an estimate need only
    never be too high. The `waypoints` lie on every path to a goal, in this order.
    """
    cdef double[::1] least = np.full(model.n_states, np.inf)
    cdef double[::1] asked = np.full(model.n_states, np.nan) if estimates is None else None
    cdef i32[::1] parent = np.empty(model.n_states, np.int32)
    cdef i32[::1] entered_by = np.empty(model.n_states, np.int32)
    cdef Heap heap = Heap()
    cdef Entry entry = Entry(0, 0, start)
    cdef i32 leg = 0
    cdef i32 pair, target
    cdef double total, ahead
    cdef i64 expanded = 0
    cdef i64 work = 0
    with nogil:
        least[start] = 0
        heap.push(entry)
        while heap.count:
            entry = heap.pop()
            if entry.cost > least[entry.state]:
                continue
            if model.goal[entry.state]:
                break
            if model.terminal[entry.state]:
                continue
            if leg < waypoints.shape[0] and entry.state == waypoints[leg]:  # no other open state leads anywhere new
                heap.count = 0
                leg += 1
            expanded += 1
            for pair in range(model.first_pair[entry.state], model.first_pair[entry.state + 1]):
                target = model.next_state[pair]
                total = entry.cost + (1 if cost is None else cost[pair])
                if total >= least[target] or (greedy and least[target] < INFINITY):
                    continue
                if estimates is None and least[target] == INFINITY:
                    with gil:
                        asked[target] = estimate(target)
                least[target] = total
                parent[target] = entry.state
                entered_by[target] = pair
                ahead = asked[target] if estimates is None else estimates[target]
                if ahead < INFINITY:
                    heap.push(Entry(ahead if greedy else total + ahead, total, target))
            poll_interrupt(&work, 32)
    if not model.goal[entry.state]:
        return None, expanded
    backwards = []
    target = entry.state
    while target != start:
        backwards.append(entered_by[target])
        target = parent[target]
    return np.array(backwards[::-1], np.int32), expanded
