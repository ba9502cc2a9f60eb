# The reachable states of a STRIPS problem. A state is a row of bits, one a fact.

cdef enum:  # the parts of an operator
    NEEDS
    FORBIDS
    DELETES
    ADDS
    N_PARTS


@cython.final
cdef class StateSpace:
    cdef i32[::1] first_fact, fact  # the facts of each part of each operator; see `part_start`
    cdef i32[::1] first_watcher, watcher  # the operators to try when a fact holds; under n_facts, those to try always
    cdef Numbering numbers
    cdef u8[:, ::1] states
    cdef i32 n_facts, n_bytes, max_states, max_pairs

    def __init__(self, list operators, i32 n_facts, i32 max_states, i32 max_pairs):
        """Each operator lists the facts that it needs, forbids, deletes and adds."""
        parts = [part for operator in operators for part in operator]
        self.first_fact = np.cumsum([0, *map(len, parts)], dtype=np.int32)
        self.fact = np.array([fact for part in parts for fact in part], np.int32)
        # An operator watches the fact that the fewest others need, so that few are tried in vain.
        demand = np.bincount([fact for operator in operators for fact in operator[NEEDS]], minlength=1).tolist()
        watched = [min(operator[NEEDS], key=demand.__getitem__, default=n_facts) for operator in operators]
        self.first_watcher, self.watcher = group_by(np.array(watched, np.int32), n_facts + 1)
        self.n_facts = n_facts
        self.n_bytes = 8 * (n_facts // 64 + 1)
        self.max_states = max_states
        self.max_pairs = max_pairs
        self.numbers = Numbering()
        self.states = np.zeros((max_states + 1, self.n_bytes), np.uint8)

    cdef inline i32 part_start(self, i32 operator, i32 part) noexcept nogil:
        """Where in `fact` a part starts. It ends where the next one starts."""
        return self.first_fact[N_PARTS * operator + part]

    cdef inline bint holds(self, i32 state, i32 fact) noexcept nogil:
        return self.states[state, fact >> 3] >> (fact & 7) & 1

    cdef inline bint all_hold(self, i32 state, const i32[::1] facts) noexcept nogil:
        cdef i32 i
        for i in range(facts.shape[0]):
            if not self.holds(state, facts[i]):
                return False
        return True

    cdef inline bint applies(self, i32 state, i32 operator) noexcept nogil:
        cdef i32 i
        for i in range(self.part_start(operator, NEEDS), self.part_start(operator, FORBIDS)):
            if not self.holds(state, self.fact[i]):
                return False
        for i in range(self.part_start(operator, FORBIDS), self.part_start(operator, DELETES)):
            if self.holds(state, self.fact[i]):
                return False
        return True

    cdef i32 list_operators(self, i32 state, SortItem* found) noexcept nogil:
        """Put the operators that apply, in rising order, into the keys of `found`. Returns their number."""
        cdef i32 fact, i
        cdef i32 count = 0
        for fact in range(self.n_facts + 1):
            if fact == self.n_facts or self.holds(state, fact):
                for i in range(self.first_watcher[fact], self.first_watcher[fact + 1]):
                    if self.applies(state, self.watcher[i]):
                        found[count].key = self.watcher[i]
                        count += 1
        sort_items(found, count)
        return count

    cdef i32 successor(self, i32 state, i32 operator) except -1 nogil:
        cdef i32 i
        cdef u8* row = &self.states[self.numbers.count, 0]
        memcpy(row, &self.states[state, 0], self.n_bytes)
        for i in range(self.part_start(operator, DELETES), self.part_start(operator, ADDS)):
            row[self.fact[i] >> 3] &= ~(1 << (self.fact[i] & 7))
        for i in range(self.part_start(operator, ADDS), self.part_start(operator + 1, NEEDS)):
            row[self.fact[i] >> 3] |= 1 << (self.fact[i] & 7)
        return self.admit()

    cdef i32 admit(self) except -1 nogil:
        """The number of the state in the first free row, which keeps the row if it is new."""
        cdef const u8* row = &self.states[self.numbers.count, 0]
        cdef u64 key = 0
        cdef u64 word = 0
        cdef i32 offset, state
        for offset in range(0, self.n_bytes, 8):
            memcpy(&word, row + offset, 8)
            key = scramble(key + word + GOLDEN)
        state = self.numbers.number(key)
        while memcmp(row, &self.states[state, 0], self.n_bytes):  # another state has this hash
            key += 1
            state = self.numbers.number(key)
        if self.numbers.count > self.max_states:
            with gil:
                raise LimitError(f"the problem has more than {self.max_states:,} states, which is the limit")
        return state

    def explore(self, list initial, list goal):
        """Breadth first from `initial`. Returns the states' bits, which are goals, and each pair's arrays."""
        goal_array = np.zeros(self.max_states, np.bool_)
        cdef u8[::1] is_goal = goal_array
        cdef i32[::1] first_pair = np.zeros(self.max_states + 1, np.int32)
        cdef i32[::1] action = np.empty(self.max_pairs, np.int32)
        cdef i32[::1] next_state = np.empty(self.max_pairs, np.int32)
        cdef i32[::1] goal_facts = np.array(goal, np.int32)
        cdef SortItem[::1] found = np.zeros(self.watcher.shape[0] + 1, SORT_ITEM)
        cdef i32 fact, i, count
        cdef i32 state = 0
        cdef i32 n_pairs = 0
        cdef i64 work = 0
        for fact in initial:
            self.states[0, fact >> 3] |= 1 << (fact & 7)
        self.admit()
        with nogil:
            while state < self.numbers.count:
                is_goal[state] = self.all_hold(state, goal_facts)
                count = 0 if is_goal[state] else self.list_operators(state, &found[0])
                if n_pairs + count > self.max_pairs:
                    with gil:
                        raise LimitError(f"the problem has more than {self.max_pairs:,} moves, which is the limit")
                for i in range(count):
                    action[n_pairs] = found[i].key
                    next_state[n_pairs] = self.successor(state, found[i].key)
                    n_pairs += 1
                state += 1
                first_pair[state] = n_pairs
                poll_interrupt(&work, self.n_facts + self.watcher.shape[0])
        arrays = self.states[:state], goal_array[:state], first_pair[:state + 1], action[:n_pairs], next_state[:n_pairs]
        return tuple(map(np.array, arrays))
