# Best-first search for the fewest moves to a goal, in a deterministic model.

cdef struct Visit:
    i32 length  # the states on the best known path from the start; 0 if it has not been reached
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
    cdef u8[::1] closed  # whether each state has been expanded
    cdef Link[::1] links
    cdef i32[::1] buckets
    cdef i32 lowest, highest, n_links, free_link
    cdef readonly i64 expanded

    def __init__(self, Model model not None, const i32[::1] estimates, bint greedy):
        self.model = model
        self.estimates = estimates
        self.greedy = greedy
        self.visits = np.zeros(model.n_states, [("length", np.int32), ("parent", np.int32)])
        self.closed = np.zeros(model.n_states, np.uint8)
        self.links = np.empty(model.n_pairs + 2, [("state", np.int32), ("following", np.int32)])
        self.buckets = np.zeros(2 * <i64>model.n_states + 2, np.int32)
        self.lowest = self.buckets.shape[0]
        self.highest = -1

    cdef inline void push(self, i32 state, i32 parent, i32 length) noexcept nogil:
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
        priority = min(priority, self.model.n_states)
        if not self.greedy:
            priority += length
        if link:
            self.free_link = self.links[link].following
        else:
            self.n_links += 1
            link = self.n_links
        self.visits[state] = Visit(length, parent)
        self.links[link] = Link(state, self.buckets[priority])
        self.buckets[priority] = link
        self.lowest = min(self.lowest, priority)
        self.highest = max(self.highest, priority)

    cdef inline i32 pop(self) noexcept nogil:
        """The best open state, or -1."""
        cdef i32 link
        while self.lowest <= self.highest:
            link = self.buckets[self.lowest]
            if not link:
                self.lowest += 1
                continue
            self.buckets[self.lowest] = self.links[link].following
            self.links[link].following = self.free_link
            self.free_link = link
            if not self.closed[self.links[link].state]:
                return self.links[link].state
        return -1

    cdef inline i32 straightest(self, i32 state) noexcept nogil:
        """The pair that lands nearest to the aim as the crow flies. Favouring it keeps ties away from the edges."""
        cdef i32 best = 0
        cdef i32 pair, target
        cdef double least = INFINITY
        cdef double rows, columns
        for pair in range(self.model.first_pair[state], self.model.first_pair[state + 1]):
            target = self.model.next_state[pair]
            rows = <double>self.model.coordinates[target, 0] - self.model.coordinates[self.aim, 0]
            columns = <double>self.model.coordinates[target, 1] - self.model.coordinates[self.aim, 1]
            if rows * rows + columns * columns < least:
                best = pair
                least = rows * rows + columns * columns
        return best

    cdef inline void expand(self, i32 state) noexcept nogil:
        cdef i32 first = self.model.first_pair[state]
        cdef i32 last = self.model.first_pair[state + 1] - 1
        cdef i32 favourite = self.straightest(state) if self.estimates is None else last
        cdef i32 length = self.visits[state].length + 1
        cdef i32 place, pair, target
        self.expanded += 1
        for place in range(first, last + 1):
            # The favourite swaps places with the last, so that it is the first to be popped.
            if place == last:
                pair = favourite
            elif place == favourite:
                pair = last
            else:
                pair = place
            target = self.model.next_state[pair]
            if self.visits[target].length == 0 or (self.visits[target].length > length and not self.closed[target]):
                self.push(target, state, length)

    def run(self, i32 start, const i32[::1] aims not None, i64 allowance):
        """The pairs of a path to a goal; None if there is none, or once `allowance` states have been expanded.

        All `aims` but the last lie on every path to a goal, in this order.
        """
        cdef i32 leg = 0
        cdef i32 state
        cdef i64 work = 0
        with nogil:
            self.aim = aims[0]
            self.push(start, -1, 1)
            state = self.pop()
            while state >= 0 and not self.model.goal[state]:
                self.closed[state] = True
                if state == self.aim and leg + 1 < aims.shape[0]:  # no other open state can lead anywhere new
                    self.buckets[self.lowest:self.highest + 1] = 0
                    leg += 1
                    self.aim = aims[leg]
                    self.lowest = self.buckets.shape[0]
                    self.highest = -1
                if not self.model.terminal[state]:
                    self.expand(state)
                    poll_interrupt(&work, 16)
                state = self.pop() if self.expanded < allowance else -1
        return None if state < 0 else self.path_to(state)

    cdef path_to(self, i32 state):
        result = np.empty(self.visits[state].length - 1, np.int32)
        cdef i32[::1] pairs = result
        cdef i32 i
        for i in range(pairs.shape[0] - 1, -1, -1):
            pairs[i] = pair_between(self.model, self.visits[state].parent, state)
            state = self.visits[state].parent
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
    cdef i32[::1] queue = np.empty(model.n_states + 1, np.int32)
    cdef i32[::1] parent = np.empty(model.n_states + 1, np.int32)
    cdef u8[::1] seen = np.zeros(model.n_states, np.uint8)
    cdef i32 head = 0
    cdef i32 tail = 1
    cdef i32 length = 0
    cdef i32 expanded = 0
    cdef i32 state, pair, target
    cdef i64 work = 0
    with nogil:
        queue[0] = start
        seen[start] = True
        while head < tail and not model.goal[queue[head]]:
            state = queue[head]
            if not model.terminal[state]:
                expanded += 1
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    # Every target is written, and only a new one is kept: a branch here is often mispredicted.
                    target = model.next_state[pair]
                    queue[tail] = target
                    parent[tail] = head  # by place in the queue
                    tail += 0 if seen[target] else 1
                    seen[target] = True
            head += 1
            poll_interrupt(&work, 4)
    if head == tail:
        return None, expanded
    backwards = np.empty(head, np.int32)
    cdef i32[::1] pairs = backwards
    while head:
        pairs[length] = pair_between(model, queue[parent[head]], queue[head])
        head = parent[head]
        length += 1
    return backwards[:length][::-1].copy(), expanded


def unavoidable(Model model not None, const i32[::1] path not None):
    """Which states of `path`, a path to a goal without repeats, lie on every path from its start to a goal."""
    result = np.zeros(path.shape[0], np.bool_)
    # Each state's place on the path. Other goals count as past its end.
    place_array = np.where(model.goal, path.shape[0], -1).astype(np.int32)
    place_array[path] = np.arange(path.shape[0])
    cdef u8[::1] needed = result
    cdef u8[::1] seen = np.zeros(model.n_states, np.uint8)
    cdef i32[::1] place = place_array
    cdef i32[::1] stack = np.empty(model.n_states, np.int32)
    cdef i32 furthest = 0
    cdef i32 i, count, state, outcome, target
    with nogil:
        for i in range(path.shape[0]):
            needed[i] = furthest == i  # no detour from an earlier state gets past it
            stack[0] = path[i]
            count = 1
            while count:
                count -= 1
                state = stack[count]
                if model.terminal[state]:
                    continue
                for outcome in range(model.outcomes_from(state), model.outcomes_from(state + 1)):
                    target = model.next_state[outcome]
                    furthest = max(furthest, place[target])
                    if place[target] < 0 and not seen[target]:
                        seen[target] = True
                        stack[count] = target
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
