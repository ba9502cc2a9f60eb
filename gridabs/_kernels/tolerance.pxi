# Grouping states whose values, or one-step models, lie within a tolerance of each other.

# A box is tried against at most this many of the latest clusters, which keeps packing linear.
cdef i32 CLUSTERS_TRIED = 512


def tie_ranks(const double[::1] rising not None):
    """Number sorted values from 0, so that values with one number all tie."""
    result = np.empty(rising.shape[0], np.int32)
    cdef i32[::1] rank = result
    cdef i32 i, first = 0, count = 0
    with nogil:
        for i in range(rising.shape[0]):
            if rising[i] - rising[first] > TIE * fabs(rising[i]):
                first, count = i, count + 1
            rank[i] = count
    return result


def label_by_pairs(Model model not None, const i32[::1] mark not None):
    """Number the states by their set of (action, mark), leaving out negative marks. Terminal states share a number."""
    result = np.empty(model.n_states, np.int32)
    cdef i32[::1] label = result
    cdef Numbering sets = Numbering()
    cdef i32 state, pair
    cdef u64 total
    with nogil:
        for state in range(model.n_states):
            total = 0
            if not model.terminal[state]:
                total = 1
                for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                    if mark[pair] >= 0:
                        total += scramble((<u64>mark[pair] << 32) + model.action[pair] + 1)
            label[state] = sets.number(total)
    return result


def pack_boxes(
    const i32[::1] kind not None, const double[::1] position not None, double[:, ::1] low not None,
    double[:, ::1] high not None, double epsilon,
):
    """Put each box in the first cluster of its kind that then spans at most `epsilon` in every column.

    The boxes are sorted by kind, then position, and two more than `epsilon` apart in position never fit together.
    Returns the first box of each box's cluster, whose rows of `low` and `high` grow to hold the cluster.
    """
    result = np.empty(kind.shape[0], np.int32)
    cdef i32[::1] leader = result, leaders = np.empty(kind.shape[0], np.int32)
    cdef i32 box, other, oldest = 0, count = 0, k, column, width = low.shape[1]
    cdef double top
    cdef i64 work = 0
    with nogil:
        for box in range(kind.shape[0]):
            oldest, leader[box] = max(oldest, count - CLUSTERS_TRIED), box
            for k in range(oldest, count):
                other = leaders[k]
                if kind[other] != kind[box] or position[box] - position[other] > epsilon:
                    oldest = k + 1
                    continue
                for column in range(width):
                    top = max(high[box, column], high[other, column])
                    if top - min(low[box, column], low[other, column]) > epsilon:
                        break
                else:
                    leader[box] = other
                    for column in range(width):
                        low[other, column] = min(low[box, column], low[other, column])
                        high[other, column] = max(high[box, column], high[other, column])
                    break
            else:
                leaders[count] = box
                count += 1
            breathe(&work, <i64>(count - oldest + 1) * width)
    return result


@cython.final
cdef class TolerantRefiner:
    """Splits blocks until, action by action, their members' rewards and chances of each block span at most epsilon.

    Members of a block must have the same actions.
    """
    cdef Model model
    cdef double epsilon
    cdef i32[::1] block, members, position  # members[position[state]] == state
    cdef i32[::1] first, end  # by block: its states are members[first:end]
    cdef i32[::1] waiting  # the blocks that others have yet to be split by; the latest, often small, go first
    cdef u8[::1] is_waiting
    cdef i32[::1] first_entering, entering, pair_of, state_of  # the outcomes that enter each state, and their owners
    cdef double[::1] mass  # by pair; all 0 between splitters
    cdef Entry[::1] entries, values  # as (action or block, value, state)
    cdef i32 n_blocks, n_waiting
    cdef i64 work

    def __init__(self, Model model not None, labels, i32 n_blocks, double epsilon):
        cdef i32 n = model.n_states
        self.model, self.epsilon, self.block, self.n_blocks = model, epsilon, labels.copy(), n_blocks
        first, members = group_by(self.block, n_blocks)
        self.members, self.position = members, members.argsort().astype(np.int32)
        self.first, self.end = np.resize(first, n), np.resize(first[1:], n)
        self.waiting, self.is_waiting = np.empty(n, np.int32), np.zeros(n, np.uint8)
        self.first_entering, self.entering = group_by(model.next_state, n)
        self.pair_of = np.arange(model.n_pairs, dtype=np.int32).repeat(np.diff(model.first_outcome))
        self.state_of = np.arange(n, dtype=np.int32).repeat(np.diff(model.first_pair))
        self.mass = np.zeros(model.n_pairs)
        self.entries, self.values = np.empty(model.n_pairs, ENTRY), np.empty(n, ENTRY)

    cdef inline void wake(self, i32 block) noexcept nogil:
        if not self.is_waiting[block]:
            self.waiting[self.n_waiting], self.is_waiting[block] = block, True
            self.n_waiting += 1

    cdef void cut(self, Entry* values, i32 count) noexcept nogil:
        """Split one block, given some members' values in rising order. Its other members have the value 0."""
        cdef i32 old = <i32>values[0].key, new = old, i, state, last
        cdef double lowest = values[0].reward if count == self.end[old] - self.first[old] else 0
        for i in range(count):
            if values[i].reward - lowest > self.epsilon + 1e-13 * max(fabs(lowest), fabs(values[i].reward)):
                lowest, new = values[i].reward, self.n_blocks
                self.n_blocks += 1
                self.end[new] = self.end[old]
                self.wake(old)
                self.wake(new)
            if new != old:
                state, last = <i32>values[i].mass, self.end[old] - 1
                self.members[self.position[state]] = self.members[last]
                self.position[self.members[last]] = self.position[state]
                self.members[last], self.position[state], self.block[state] = state, last, new
                self.first[new] = self.end[old] = last

    cdef int split(self, i32 count) except -1 nogil:
        """Split every block by the first `count` entries, one action at a time."""
        cdef i32 start = 0, size, i, run
        sort_entries(&self.entries[0], count)
        while start < count:
            size = 0
            while start + size < count and self.entries[start + size].key == self.entries[start].key:
                self.values[size] = self.entries[start + size]
                self.values[size].key = self.block[<i32>self.values[size].mass]
                size += 1
            sort_entries(&self.values[0], size)
            run = 0
            for i in range(1, size + 1):
                if i == size or self.values[i].key != self.values[run].key:
                    self.cut(&self.values[run], i - run)
                    run = i
            start += size
            breathe(&self.work, 32 * size)
        return 0

    cdef i32 gather(self, i32 block) noexcept nogil:
        """Enter each pair's chance of reaching `block`, and return the number of entries."""
        cdef i32 count = 0, i, j, pair
        for i in range(self.first[block], self.end[block]):
            for j in range(self.first_entering[self.members[i]], self.first_entering[self.members[i] + 1]):
                pair = self.pair_of[self.entering[j]]
                if not self.model.terminal[self.state_of[pair]]:
                    if self.mass[pair] == 0:
                        self.entries[count].key = pair
                        count += 1
                    self.mass[pair] += self.model.probability[self.entering[j]]
        for i in range(count):
            pair = <i32>self.entries[i].key
            self.entries[i] = Entry(self.model.action[pair], self.mass[pair], self.state_of[pair])
            self.mass[pair] = 0
        return count

    def run(self):
        """Refine to a fixed point, and return each state's block."""
        cdef i32 count = 0, pair, block, state
        with nogil:
            for block in range(self.n_blocks):
                self.wake(block)
            for pair in range(self.model.n_pairs):
                state = self.state_of[pair]
                if not self.model.terminal[state]:
                    self.entries[count] = Entry(self.model.action[pair], self.model.mean_reward[pair], state)
                    count += 1
            if count:
                self.split(count)
                while self.n_waiting:
                    self.n_waiting -= 1
                    block = self.waiting[self.n_waiting]
                    self.is_waiting[block] = False
                    self.split(self.gather(block))
        return np.asarray(self.block)
