# Best-first search for the fewest moves to a goal, in a deterministic model.

cdef struct Visit:
    i32 cost  # 1 + the moves from the start, negated once expanded; 0 if not reached
    i32 parent


cdef struct Link:
    i32 state
    i32 following  # in its bucket, or in the list of free links; 0 ends a list


@cython.final
cdef class BestFirst:
    """One search. Priorities are small integers, so the queue is a stack for each: among equals, the newest first."""
    cdef Model model
    cdef const i32[::1] estimates  # consistent; -1 where no goal can be reached. None: Manhattan distance to `aim`
    cdef i32 aim
    cdef bint greedy
    cdef Visit[::1] visits
    cdef Link[::1] links
    cdef i32[::1] buckets
    cdef i32 lowest, highest, n_links, free_link
    cdef readonly i64 expanded

    def __init__(self, Model model not None, const i32[::1] estimates, bint greedy):
        self.model, self.estimates, self.greedy = model, estimates, greedy
        self.visits = np.zeros(model.n_states, [("cost", np.int32), ("parent", np.int32)])
        self.links = np.empty(model.n_pairs + 2, [("state", np.int32), ("following", np.int32)])
        self.buckets = np.zeros(2 * <i64>model.n_states + 2, np.int32)
        self.lowest, self.highest = self.buckets.shape[0], -1

    cdef inline void reach(self, i32 state, i32 parent, i32 cost) noexcept nogil:
        cdef i64 priority
        cdef i32 link = self.free_link
        if self.estimates is not None:
            priority = self.estimates[state]
        else:
            priority = self.model.distance(state, self.aim)
            if self.model.longest_move > 1:
                priority = (priority + self.model.longest_move - 1) // self.model.longest_move
        if priority < 0:
            return
        priority = min(priority, self.model.n_states) + (0 if self.greedy else cost)
        if link:
            self.free_link = self.links[link].following
        else:
            link = self.n_links = self.n_links + 1
        self.visits[state] = Visit(cost, parent)
        self.links[link], self.buckets[priority] = Link(state, self.buckets[priority]), link
        self.lowest, self.highest = min(self.lowest, priority), max(self.highest, priority)

    cdef inline i32 take(self) noexcept nogil:
        """The best open state, or -1."""
        cdef i32 link
        while self.lowest <= self.highest:
            link = self.buckets[self.lowest]
            if not link:
                self.lowest += 1
                continue
            self.buckets[self.lowest] = self.links[link].following
            self.links[link].following, self.free_link = self.free_link, link
            if self.visits[self.links[link].state].cost > 0:
                return self.links[link].state
        return -1

    cdef inline i32 straightest(self, i32 state) noexcept nogil:
        """The pair that lands nearest to the aim as the crow flies. Favouring it keeps ties away from the edges."""
        cdef i32 pair, target, best = 0
        cdef double rows, columns, least = INFINITY
        for pair in range(self.model.first_pair[state], self.model.first_pair[state + 1]):
            target = self.model.next_state[pair]
            rows = <double>self.model.coordinates[target, 0] - self.model.coordinates[self.aim, 0]
            columns = <double>self.model.coordinates[target, 1] - self.model.coordinates[self.aim, 1]
            if rows * rows + columns * columns < least:
                best, least = pair, rows * rows + columns * columns
        return best

    cdef inline void expand(self, i32 state, i32 cost) noexcept nogil:
        cdef i32 first = self.model.first_pair[state], last = self.model.first_pair[state + 1] - 1, i, target
        cdef i32 favourite = self.straightest(state) if self.estimates is None else last
        self.expanded += 1
        for i in range(first, last + 1):  # the favourite swaps with the last, so that it is the first to be taken
            target = self.model.next_state[favourite if i == last else last if i == favourite else i]
            if self.visits[target].cost == 0 or self.visits[target].cost > cost + 1:
                self.reach(target, state, cost + 1)

    def run(self, i32 start, const i32[::1] aims not None, i64 allowance):
        """The pairs of a path to a goal; None if there is none, or once `allowance` states have been expanded.

        All `aims` but the last lie on every path to a goal, in this order.
        """
        cdef i32 state, cost, leg = 0
        cdef i64 work = 0
        with nogil:
            self.aim = aims[0]
            self.reach(start, -1, 1)
            state = self.take()
            while state >= 0 and not self.model.goal[state]:
                cost = self.visits[state].cost
                self.visits[state].cost = -cost
                if state == self.aim and leg + 1 < aims.shape[0]:  # no other open state can lead anywhere new
                    self.buckets[self.lowest:self.highest + 1] = 0
                    leg += 1
                    self.aim, self.lowest, self.highest = aims[leg], self.buckets.shape[0], -1
                if not self.model.terminal[state]:
                    self.expand(state, cost)
                    breathe(&work, 16)
                state = self.take() if self.expanded < allowance else -1
        return None if state < 0 else self.path_to(state)

    cdef path_to(self, i32 state):
        result = np.empty(self.visits[state].cost - 1, np.int32)
        cdef i32[::1] pairs = result
        cdef i32 i
        for i in range(pairs.shape[0] - 1, -1, -1):
            pairs[i], state = pair_between(self.model, self.visits[state].parent, state), self.visits[state].parent
        return result


cdef inline i32 pair_between(Model model, i32 state, i32 target) noexcept nogil:
    cdef i32 pair = model.first_pair[state]
    while model.next_state[pair] != target:
        pair += 1
    return pair


def breadth_first(Model model not None, i32 start):
    """The pairs of a shortest path to a goal, or None; and the number of states expanded.

    It reads memory in order and has no branch on walls, so a state costs a tenth of what it does in `BestFirst`.
    """
    cdef i32[::1] queue = np.empty(model.n_states + 1, np.int32), parent = np.empty(model.n_states + 1, np.int32)
    cdef u8[::1] seen = np.zeros(model.n_states, np.uint8)
    cdef i32 head = 0, tail = 1, state, pair, target, length = 0, expanded = 0
    cdef i64 work = 0
    with nogil:
        queue[0], seen[start] = start, True
        while head < tail and not model.goal[queue[head]]:
            state = queue[head]
            if not model.terminal[state]:
                expanded += 1
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    target = queue[tail] = model.next_state[pair]
                    parent[tail] = head  # by place in the queue
                    tail += not seen[target]
                    seen[target] = True
            head += 1
            breathe(&work, 4)
    if head == tail:
        return None, expanded
    backwards = np.empty(head, np.int32)
    cdef i32[::1] pairs = backwards
    while head:
        pairs[length] = pair_between(model, queue[parent[head]], queue[head])
        head, length = parent[head], length + 1
    return backwards[:length][::-1].copy(), expanded


def unavoidable(Model model not None, const i32[::1] path not None):
    """Which states of `path`, a path to a goal without repeats, lie on every path from its start to a goal."""
    result, place_array = np.zeros(path.shape[0], np.bool_), np.where(model.goal, path.shape[0], -1).astype(np.int32)
    place_array[path] = np.arange(path.shape[0])
    cdef u8[::1] needed = result
    cdef i32[::1] place = place_array, stack = np.empty(model.n_states, np.int32)
    cdef i32 i, furthest = 0, count, state, outcome, target
    with nogil:
        for i in range(path.shape[0]):
            needed[i] = furthest == i  # no detour from an earlier state gets past it
            stack[0], count = path[i], 1
            while count:
                count -= 1
                state = stack[count]
                if model.terminal[state]:
                    continue
                for outcome in range(model.outcomes_from(state), model.outcomes_from(state + 1)):
                    target = model.next_state[outcome]
                    furthest = max(furthest, place[target])
                    if place[target] == -1:
                        place[target], stack[count] = -2, target
                        count += 1
    return result


@cython.final
cdef class PlanFollower(Agent):
    """Asks `plan(start)` for an episode's pairs and the states expanded, then plays them."""
    cdef object plan
    cdef const i32[::1] pairs
    cdef i32 played

    def __init__(self, Model ground not None, plan):
        super().__init__(ground)
        self.plan = plan

    cdef int begin(self, i64 episode) except -1 nogil:
        self.played = 0
        return 0

    cdef i32 choose(self, i32 state) except -1 nogil:
        if self.played == 0:
            with gil:
                self.pairs, expanded = self.plan(state)
                self.simulations += expanded
        self.played += 1
        return GIVE_UP if self.pairs is None else self.pairs[self.played - 1]
