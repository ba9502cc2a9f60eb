# The reachable states of a planning problem. A state is a row of words, in which each variable has some bits.

cdef struct Masked:  # a test of some bits of a word, or a write to them
    i32 word
    u64 mask
    u64 bits
    i32 condition  # of a write

MASKED = np.dtype([("word", np.int32), ("mask", np.uint64), ("bits", np.uint64), ("condition", np.int32)], align=True)


cdef struct Switch:  # on the value of a variable
    i32 word
    i32 shift
    i32 mask
    i32 first_child

SWITCH = np.dtype([(name, np.int32) for name in ("word", "shift", "mask", "first_child")])


cdef struct Slot:
    u32 key
    i32 state  # or -1

SLOT = np.dtype([("key", np.uint32), ("state", np.int32)])


@cython.final
cdef class StateRows:
    """Numbers rows of words in order of first appearance."""
    cdef u64[:, ::1] rows
    cdef Slot[::1] slots  # open addressing
    cdef u32 mask
    cdef i32 count, n_words, limit

    def __init__(self, i32 n_words, i32 limit):
        self.rows = np.empty((limit, n_words), np.uint64)
        self.slots = np.full(1024, -1, np.int64).view(SLOT)
        self.mask = 1023
        self.n_words = n_words
        self.limit = limit

    cdef inline u32 announce(self, const u64* row) noexcept nogil:
        """The key of `row`, whose slot is fetched from memory meanwhile."""
        cdef u64 key = 0
        cdef i32 word
        for word in range(self.n_words):
            key = scramble(key + row[word] + GOLDEN)
        prefetch(&self.slots[<u32>key & self.mask])
        return <u32>key

    cdef inline bint is_row(self, i32 state, const u64* row) noexcept nogil:
        cdef i32 word
        for word in range(self.n_words):
            if self.rows[state, word] != row[word]:
                return False
        return True

    cdef inline i32 number(self, const u64* row, u32 key) except -1 nogil:
        cdef u32 at = key & self.mask
        while self.slots[at].state >= 0:
            if self.slots[at].key == key and self.is_row(self.slots[at].state, row):
                return self.slots[at].state
            at = (at + 1) & self.mask
        if self.count == self.limit:
            with gil:
                raise LimitError(f"the problem has more than {self.limit:,} states, which is the limit")
        memcpy(&self.rows[self.count, 0], row, 8 * self.n_words)
        self.slots[at] = Slot(key, self.count)
        self.count += 1
        if 4 * <u32>self.count > self.mask:
            with gil:
                self.grow()
        return self.count - 1

    cdef grow(self):
        cdef Slot[::1] old = self.slots
        cdef u32 at
        cdef i64 i
        self.mask = 4 * self.mask + 3
        self.slots = np.full(self.mask + 1, -1, np.int64).view(SLOT)
        for i in range(old.shape[0]):
            if old[i].state >= 0:
                at = old[i].key & self.mask
                while self.slots[at].state >= 0:
                    at = (at + 1) & self.mask
                self.slots[at] = old[i]


@cython.final
cdef class StateSpace:
    cdef i32 n_words  # of a state; the derived variables lie in further words
    cdef const u64[::1] initial  # with the derived variables at their defaults
    cdef const i32[::1] first_test  # by condition, of which the first is always true
    cdef const Masked[::1] tests
    cdef const i32[::1] first_write  # by operator, and then by layer of rules
    cdef const Masked[::1] writes
    cdef const i32[::1] precondition, outcome  # by operator
    cdef const i32[::1] first_goal, goals  # by part of the goal: the conditions of which one must hold
    # A tree that finds the operators which may apply. A node has candidates, and switches that lead to its children.
    cdef const i32[::1] first_candidate, candidates, first_switch, children
    cdef const Switch[::1] switches
    cdef i32[::1] stack
    cdef u64[::1] applicable  # a bit for each operator, all 0 between uses
    cdef u64[::1] occupied  # a bit for each word of those that is not 0

    def __init__(self, encoding):
        self.n_words = encoding.n_words
        self.initial = encoding.initial
        self.first_test = encoding.first_test
        self.tests = encoding.tests
        self.first_write = encoding.first_write
        self.writes = encoding.writes
        self.precondition = encoding.precondition
        self.outcome = encoding.outcome
        self.first_goal = encoding.first_goal
        self.goals = encoding.goals
        self.first_candidate = encoding.first_candidate
        self.candidates = encoding.candidates
        self.first_switch = encoding.first_switch
        self.children = encoding.children
        self.switches = encoding.switches
        self.stack = np.empty(self.first_switch.shape[0], np.int32)
        self.applicable = np.zeros(self.precondition.shape[0] // 64 + 1, np.uint64)
        self.occupied = np.zeros(self.applicable.shape[0] // 64 + 1, np.uint64)

    cdef inline bint holds(self, i32 condition, const u64* row) noexcept nogil:
        cdef i32 i
        for i in range(self.first_test[condition], self.first_test[condition + 1]):
            if row[self.tests[i].word] & self.tests[i].mask != self.tests[i].bits:
                return False
        return True

    cdef inline bint write(self, i32 group, const u64* before, u64* after) noexcept nogil:
        """Make those writes of an operator or a layer whose conditions hold `before`. Returns whether a bit changed."""
        cdef const Masked* write
        cdef u64 changed = 0
        cdef u64 change
        cdef i32 i
        for i in range(self.first_write[group], self.first_write[group + 1]):
            write = &self.writes[i]
            if write.condition == 0 or self.holds(write.condition, before):
                change = (after[write.word] & write.mask) ^ write.bits
                after[write.word] ^= change
                changed |= change
        return changed != 0

    cdef inline void load(self, const u64* state, u64* row) noexcept nogil:
        """Fill `row` with `state` and what is derived from it."""
        cdef i32 word, layer
        for word in range(self.initial.shape[0]):
            row[word] = state[word] if word < self.n_words else self.initial[word]
        for layer in range(self.precondition.shape[0], self.first_write.shape[0] - 1):
            while self.write(layer, row, row):
                pass

    cdef inline bint is_goal(self, const u64* row) noexcept nogil:
        cdef i32 part, i
        for part in range(self.first_goal.shape[0] - 1):
            for i in range(self.first_goal[part], self.first_goal[part + 1]):
                if self.holds(self.goals[i], row):
                    break
            else:
                return False
        return True

    cdef inline void mark_applicable(self, const u64* row) noexcept nogil:
        cdef const Switch* switch
        cdef i32 waiting = 1
        cdef i32 node, child, operator, i
        cdef u64 applies
        self.stack[0] = 0
        while waiting:
            waiting -= 1
            node = self.stack[waiting]
            for i in range(self.first_candidate[node], self.first_candidate[node + 1]):
                operator = self.candidates[i]
                applies = self.holds(self.precondition[operator], row)
                self.applicable[operator >> 6] |= applies << (operator & 63)
                self.occupied[operator >> 12] |= applies << (operator >> 6 & 63)
            for i in range(self.first_switch[node], self.first_switch[node + 1]):
                switch = &self.switches[i]
                child = self.children[switch.first_child + (row[switch.word] >> switch.shift & switch.mask)]
                self.stack[waiting] = child
                waiting += child >= 0

    cdef inline i32 list_operators(self, const u64* row, i32* found) noexcept nogil:
        """Put an operator for each outcome that can happen into `found`, in rising order. Returns their number."""
        cdef i32 count = 0
        cdef i32 latest = -1
        cdef i32 block, word, operator
        self.mark_applicable(row)
        for block in range(self.occupied.shape[0]):
            while self.occupied[block]:
                word = 64 * block + take_lowest_bit(&self.occupied[block])
                while self.applicable[word]:
                    operator = 64 * word + take_lowest_bit(&self.applicable[word])
                    found[count] = operator
                    count += self.outcome[operator] != latest
                    latest = self.outcome[operator]
        return count

    def explore(self, i32 max_states, i32 max_outcomes):
        """Breadth first. Returns the states, which are goals, the offsets of their outcomes, and those with targets."""
        cdef StateRows states = StateRows(self.n_words, max_states)
        cdef u8[::1] is_goal = np.empty(max_states, np.bool_)
        cdef i32[::1] first = np.zeros(max_states + 1, np.int32)
        cdef i32[::1] outcomes = np.empty(max_outcomes, np.int32)
        cdef i32[::1] next_state = np.empty(max_outcomes, np.int32)
        cdef i32[::1] found = np.empty(self.precondition.shape[0] + 1, np.int32)
        cdef u32[::1] keys = np.empty(found.shape[0], np.uint32)
        cdef u64[:, ::1] successors = np.empty((found.shape[0], self.n_words), np.uint64)
        cdef u64[::1] row = np.array(self.initial)
        cdef i32 i, word, count
        cdef i32 state = 0
        cdef i32 total = 0
        cdef i64 work = 0
        with nogil:
            states.number(&row[0], states.announce(&row[0]))
            while state < states.count:
                self.load(&states.rows[state, 0], &row[0])
                is_goal[state] = self.is_goal(&row[0])
                count = 0 if is_goal[state] else self.list_operators(&row[0], &found[0])
                if total + count > max_outcomes:
                    with gil:
                        raise LimitError(f"the problem has more than {max_outcomes:,} moves, which is the limit")
                for i in range(count):
                    for word in range(self.n_words):
                        successors[i, word] = row[word]
                    self.write(found[i], &row[0], &successors[i, 0])
                    keys[i] = states.announce(&successors[i, 0])
                for i in range(count):
                    outcomes[total + i] = self.outcome[found[i]]
                    next_state[total + i] = states.number(&successors[i, 0], keys[i])
                total += count
                state += 1
                first[state] = total
                poll_interrupt(&work, 64 + 16 * count)
        kept = states.rows[:state], is_goal.base[:state], first[:state + 1], outcomes[:total], next_state[:total]
        return tuple(map(np.array, kept))


cdef inline i32 take_lowest_bit(u64* bits) noexcept nogil:
    """Clear the lowest bit that is set, and return its place, which is the exponent of its value as a float."""
    cdef double value = <double>(bits[0] & (0 - bits[0]))
    cdef u64 pattern = 0
    memcpy(&pattern, &value, 8)
    bits[0] &= bits[0] - 1
    return (pattern >> 52) - 1023
