# The reachable states of a STRIPS problem. A state is a row of bits, one a fact.

cdef enum:  # the parts of an operator
    NEEDS
    FORBIDS
    DELETES
    ADDS
    N_PARTS


@cython.final
cdef class StateSpace:
    cdef i32[::1] first_fact, fact  # part k of operator o is fact[first_fact[N_PARTS * o + k]:...]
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
        self.n_facts, self.n_bytes = n_facts, 8 * (n_facts // 64 + 1)
        self.max_states, self.max_pairs = max_states, max_pairs
        self.numbers, self.states = Numbering(), np.zeros((max_states + 1, self.n_bytes), np.uint8)

    cdef inline bint holds(self, i32 state, i32 fact) noexcept nogil:
        return self.states[state, fact >> 3] >> (fact & 7) & 1

    cdef inline bint applies(self, i32 state, i32 operator) noexcept nogil:
        cdef i32 i, forbidden = self.first_fact[N_PARTS * operator + FORBIDS]
        for i in range(self.first_fact[N_PARTS * operator + NEEDS], self.first_fact[N_PARTS * operator + DELETES]):
            if self.holds(state, self.fact[i]) != (i < forbidden):
                return False
        return True

    cdef i32 successor(self, i32 state, i32 operator) except -1 nogil:
        cdef i32 i, added = self.first_fact[N_PARTS * operator + ADDS]
        cdef u8* row = &self.states[self.numbers.count, 0]
        memcpy(row, &self.states[state, 0], self.n_bytes)
        for i in range(self.first_fact[N_PARTS * operator + DELETES], added):
            row[self.fact[i] >> 3] &= ~(1 << (self.fact[i] & 7))
        for i in range(added, self.first_fact[N_PARTS * (operator + 1)]):
            row[self.fact[i] >> 3] |= 1 << (self.fact[i] & 7)
        return self.admit()

    cdef i32 admit(self) except -1 nogil:
        """The number of the state in the first free row, which keeps the row if it is new."""
        cdef const u8* row = &self.states[self.numbers.count, 0]
        cdef u64 key = 0, word = 0
        cdef i32 i
        for i in range(0, self.n_bytes, 8):
            memcpy(&word, row + i, 8)
            key = scramble(key + word + GOLDEN)
        i = self.numbers.number(key)
        while memcmp(row, &self.states[i, 0], self.n_bytes):  # another state has this hash
            key += 1
            i = self.numbers.number(key)
        if self.numbers.count > self.max_states:
            with gil:
                raise LimitError(f"the problem has more than {self.max_states:,} states, which is the limit")
        return i

    def explore(self, list initial, list goal):
        """Breadth first from `initial`. Returns the states' bits, which are goals, and each pair's arrays."""
        goal_array, first_array = np.zeros(self.max_states, np.bool_), np.zeros(self.max_states + 1, np.int32)
        action_array, next_array = np.empty(self.max_pairs, np.int32), np.empty(self.max_pairs, np.int32)
        cdef u8[::1] is_goal = goal_array
        cdef i32[::1] first_pair = first_array, action = action_array, next_state = next_array
        cdef i32[::1] wanted = np.array(goal, np.int32)
        cdef Entry[::1] found = np.zeros(self.watcher.shape[0] + 1, ENTRY)
        cdef i32 state = 0, n_pairs = 0, fact, i, count
        cdef i64 work = 0
        for fact in initial:
            self.states[0, fact >> 3] |= 1 << (fact & 7)
        self.admit()
        with nogil:
            while state < self.numbers.count:
                i, count = 0, 0
                while i < wanted.shape[0] and self.holds(state, wanted[i]):
                    i += 1
                is_goal[state] = i == wanted.shape[0]
                for fact in range(0 if is_goal[state] else self.n_facts + 1):
                    if fact == self.n_facts or self.holds(state, fact):
                        for i in range(self.first_watcher[fact], self.first_watcher[fact + 1]):
                            found[count].key = self.watcher[i]
                            count += self.applies(state, self.watcher[i])
                if n_pairs + count > self.max_pairs:
                    with gil:
                        raise LimitError(f"the problem has more than {self.max_pairs:,} moves, which is the limit")
                sort_entries(&found[0], count)
                for i in range(count):
                    action[n_pairs], next_state[n_pairs] = found[i].key, self.successor(state, found[i].key)
                    n_pairs += 1
                state += 1
                first_pair[state] = n_pairs
                breathe(&work, self.n_facts + self.watcher.shape[0])
        arrays = self.states[:state], goal_array[:state], first_pair[:state + 1], action[:n_pairs], next_state[:n_pairs]
        return tuple(map(np.array, arrays))
