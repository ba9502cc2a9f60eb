# Grouping states whose values, or one-step models, lie within a tolerance of each other.

# A box is tried against at most this many of the latest clusters, which keeps packing linear.
cdef i32 CLUSTERS_TRIED = 512


def tie_ranks(const double[::1] rising not None):
    """Number sorted values from 0, so that values with one number all tie."""
    result = np.empty(rising.shape[0], np.int32)
    cdef i32[::1] rank = result
    cdef i32 first = 0
    cdef i32 count = 0
    cdef i32 i
    with nogil:
        for i in range(rising.shape[0]):
            if rising[i] - rising[first] > TIE * fabs(rising[i]):
                first = i
                count += 1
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
    cdef i32[::1] leader = result
    cdef i32[::1] leaders = np.empty(kind.shape[0], np.int32)
    cdef i32 oldest = 0
    cdef i32 count = 0
    cdef i32 width = low.shape[1]
    cdef i32 box, other, k, column
    cdef i64 work = 0
    with nogil:
        for box in range(kind.shape[0]):
            oldest = max(oldest, count - CLUSTERS_TRIED)
            leader[box] = box
            for k in range(oldest, count):
                other = leaders[k]
                if kind[other] != kind[box] or position[box] - position[other] > epsilon:
                    oldest = k + 1
                    continue
                if boxes_fit(low, high, box, other, epsilon):
                    leader[box] = other
                    for column in range(width):
                        low[other, column] = min(low[box, column], low[other, column])
                        high[other, column] = max(high[box, column], high[other, column])
                    break
            if leader[box] == box:
                leaders[count] = box
                count += 1
            poll_interrupt(&work, <i64>(count - oldest + 1) * width)
    return result


cdef inline bint boxes_fit(double[:, ::1] low, double[:, ::1] high, i32 a, i32 b, double epsilon) noexcept nogil:
    cdef i32 column
    for column in range(low.shape[1]):
        if max(high[a, column], high[b, column]) - min(low[a, column], low[b, column]) > epsilon:
            return False
    return True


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
    cdef i32[::1] touched  # the pairs whose mass is not 0
    cdef SortItem[::1] by_action  # as (action, value, state)
    cdef SortItem[::1] by_block  # those of one action, as (block, value, state)
    cdef i32 n_blocks, n_waiting
    cdef i64 work

    def __init__(self, Model model not None, labels, i32 n_blocks, double epsilon):
        cdef i32 n = model.n_states
        self.model = model
        self.epsilon = epsilon
        self.block = labels.copy()
        self.n_blocks = n_blocks
        first, members = group_by(self.block, n_blocks)
        self.members = members
        self.position = members.argsort().astype(np.int32)
        self.first = np.resize(first, n)
        self.end = np.resize(first[1:], n)
        self.waiting = np.empty(n, np.int32)
        self.is_waiting = np.zeros(n, np.uint8)
        self.first_entering, self.entering = group_by(model.next_state, n)
        self.pair_of = np.arange(model.n_pairs, dtype=np.int32).repeat(np.diff(model.first_outcome))
        self.state_of = np.arange(n, dtype=np.int32).repeat(np.diff(model.first_pair))
        self.mass = np.zeros(model.n_pairs)
        self.touched = np.empty(model.n_pairs, np.int32)
        self.by_action = np.empty(model.n_pairs, SORT_ITEM)
        self.by_block = np.empty(n, SORT_ITEM)

    cdef inline void add_splitter(self, i32 block) noexcept nogil:
        if not self.is_waiting[block]:
            self.is_waiting[block] = True
            self.waiting[self.n_waiting] = block
            self.n_waiting += 1

    cdef void split_block(self, SortItem* items, i32 count) noexcept nogil:
        """Split one block, given some members' values in rising order. Its other members have the value 0."""
        cdef i32 old = <i32>items[0].key
        cdef i32 new = old
        cdef i32 i
        cdef double lowest = items[0].value if count == self.end[old] - self.first[old] else 0
        for i in range(count):
            if items[i].value - lowest > self.epsilon + 1e-13 * max(fabs(lowest), fabs(items[i].value)):
                lowest = items[i].value
                new = self.n_blocks
                self.n_blocks += 1
                self.end[new] = self.end[old]
                self.add_splitter(old)
                self.add_splitter(new)
            if new != old:
                self.move(items[i].index, old, new)

    cdef inline void move(self, i32 state, i32 old, i32 new) noexcept nogil:
        """Move `state` to the block `new`, whose members lie right after those of `old`."""
        cdef i32 last = self.end[old] - 1
        self.members[self.position[state]] = self.members[last]
        self.position[self.members[last]] = self.position[state]
        self.members[last] = state
        self.position[state] = last
        self.block[state] = new
        self.end[old] = last
        self.first[new] = last

    cdef int split(self, i32 count) except -1 nogil:
        """Split every block by the first `count` items of `by_action`, one action at a time."""
        cdef i32 start = 0
        cdef i32 size, i, run
        sort_items(&self.by_action[0], count)
        while start < count:
            size = 0
            while start + size < count and self.by_action[start + size].key == self.by_action[start].key:
                self.by_block[size] = self.by_action[start + size]
                self.by_block[size].key = self.block[self.by_block[size].index]
                size += 1
            sort_items(&self.by_block[0], size)
            run = 0
            for i in range(1, size + 1):
                if i == size or self.by_block[i].key != self.by_block[run].key:
                    self.split_block(&self.by_block[run], i - run)
                    run = i
            start += size
            poll_interrupt(&self.work, 32 * size)
        return 0

    cdef i32 list_chances(self, i32 block) noexcept nogil:
        """Fill `by_action` with each pair's chance of reaching `block`, and return the number of items."""
        cdef i32 count = 0
        cdef i32 i, j, pair
        for i in range(self.first[block], self.end[block]):
            for j in range(self.first_entering[self.members[i]], self.first_entering[self.members[i] + 1]):
                pair = self.pair_of[self.entering[j]]
                if not self.model.terminal[self.state_of[pair]]:
                    if self.mass[pair] == 0:
                        self.touched[count] = pair
                        count += 1
                    self.mass[pair] += self.model.probability[self.entering[j]]
        for i in range(count):
            pair = self.touched[i]
            self.by_action[i] = SortItem(self.model.action[pair], self.mass[pair], self.state_of[pair])
            self.mass[pair] = 0
        return count

    cdef i32 list_rewards(self) noexcept nogil:
        """Fill `by_action` with each pair's expected reward, and return the number of items."""
        cdef i32 count = 0
        cdef i32 pair, state
        for pair in range(self.model.n_pairs):
            state = self.state_of[pair]
            if not self.model.terminal[state]:
                self.by_action[count] = SortItem(self.model.action[pair], self.model.mean_reward[pair], state)
                count += 1
        return count

    def run(self):
        """Refine to a fixed point, and return each state's block."""
        cdef i32 count, block
        with nogil:
            for block in range(self.n_blocks):
                self.add_splitter(block)
            count = self.list_rewards()
            if count:
                self.split(count)
                while self.n_waiting:
                    self.n_waiting -= 1
                    block = self.waiting[self.n_waiting]
                    self.is_waiting[block] = False
                    self.split(self.list_chances(block))
        return np.asarray(self.block)
