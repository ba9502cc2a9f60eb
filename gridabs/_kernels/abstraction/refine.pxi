# Partition refinement. A state's signature is worked out again only after a successor has changed block, and the
# largest part of a split block keeps its number, so a state changes block at most log2(n) times.

cdef enum Matching:
    SAME
    ONE_TO_ONE
    ONTO


cdef struct Block:
    i32 first  # its states are members[first:end]
    i32 end
    i32 stale  # the first `stale` of them need a new signature; the others all share one
    i32 queued_next  # the next block that has stale states, or -1

BLOCK = np.dtype([(name, np.int32) for name in ("first", "end", "stale", "queued_next")])


@cython.final
cdef class Refiner:
    cdef Model model
    cdef Matching matching
    cdef SignatureHasher hasher
    cdef Predecessors predecessors
    cdef Numbering parts  # the distinct signatures in the block being split
    cdef Block[::1] blocks
    cdef i32[::1] block, members, position  # members[position[state]] == state
    cdef i32[::1] states, part, part_end  # scratch for one split
    cdef SortItem[::1] signatures  # of one state's pairs, in the keys
    cdef i32 n_blocks, queue_head, queue_tail
    cdef i64 work

    def __init__(self, Model model not None, labels, i32 n_blocks, Matching matching):
        cdef i32 n = model.n_states
        cdef i32 block, i
        cdef i32[::1] first
        self.model = model
        self.matching = matching
        self.n_blocks = n_blocks
        self.queue_head = -1
        self.block = labels.copy()
        self.hasher = SignatureHasher(model, self.block)
        self.predecessors = Predecessors(model)
        self.parts = Numbering()
        first, self.members = group_by(self.block, n_blocks)
        self.position = np.empty(n, np.int32)
        self.states = np.empty(n, np.int32)
        self.part = np.empty(n, np.int32)
        self.part_end = np.empty(n + 1, np.int32)
        self.blocks = np.empty(n, BLOCK)
        self.signatures = np.zeros(model.most_pairs + 1, SORT_ITEM)
        for i in range(n):
            self.position[self.members[i]] = i
        for block in range(n_blocks):
            self.blocks[block] = Block(first[block], first[block + 1], 0, -1)
        for i in range(n):
            if not model.terminal[i]:
                self.mark_stale(i)

    cdef inline void place(self, i32 state, i32 at) noexcept nogil:
        self.members[at] = state
        self.position[state] = at

    cdef inline void mark_stale(self, i32 state) noexcept nogil:
        cdef i32 number = self.block[state]
        cdef Block* block = &self.blocks[number]
        cdef i32 at = self.position[state]
        cdef i32 front = block.first + block.stale
        if at < front or block.end - block.first == 1:
            return
        self.place(self.members[front], at)
        self.place(state, front)
        block.stale += 1
        if block.stale == 1:
            block.queued_next = -1
            if self.queue_head < 0:
                self.queue_head = number
            else:
                self.blocks[self.queue_tail].queued_next = number
            self.queue_tail = number

    cdef inline u64 state_signature(self, i32 state) except? 1 nogil:
        """A sum of hashes, so that the order of the pairs does not count."""
        cdef i32 first = self.model.first_pair[state]
        cdef i32 count = self.model.count_pairs(state)
        cdef i32 i
        cdef u64 total = 0
        poll_interrupt(&self.work, 4 * (self.model.first_outcome[first + count] - self.model.first_outcome[first]))
        if self.matching == ONE_TO_ONE:
            for i in range(first, first + count):
                total += self.hasher.signature(i)
        elif self.matching == SAME:
            for i in range(first, first + count):
                total += scramble(self.hasher.signature(i) + self.model.action[i])
        else:
            for i in range(count):
                self.signatures[i].key = self.hasher.signature(first + i)
            sort_items(&self.signatures[0], count)
            for i in range(count):
                if i == 0 or self.signatures[i].key != self.signatures[i - 1].key:
                    total += self.signatures[i].key
        return total

    cdef i32 sort_into_parts(self, Block block) except -1 nogil:
        """Order the block's states by signature. Returns the number of parts, whose ends are in `part_end`."""
        cdef i32 i, part, at, size, n_parts
        self.parts.clear()
        for i in range(block.stale):
            self.states[i] = self.members[block.first + i]
            n_parts = self.parts.count
            part = self.parts.number(self.state_signature(self.states[i]))
            self.part[i] = part
            # Until the states are placed, `part_end` holds each part's size, and then its start.
            self.part_end[part] = 1 if part == n_parts else self.part_end[part] + 1
        n_parts = self.parts.count
        at = block.first
        for part in range(n_parts):
            size = self.part_end[part]
            self.part_end[part] = at
            at += size
        for i in range(block.stale):
            self.place(self.states[i], self.part_end[self.part[i]])
            self.part_end[self.part[i]] += 1
        # Stale states reach a block that is newer than any that the others reach, so the others are a part.
        if block.first + block.stale < block.end:
            self.part_end[n_parts] = block.end
            n_parts += 1
        return n_parts

    cdef int split(self, i32 number) except -1 nogil:
        cdef i32 n_parts = self.sort_into_parts(self.blocks[number])
        cdef i32 start = self.blocks[number].first
        cdef i32 first = start
        cdef i32 moved = 0
        cdef i32 part, end, i, j
        cdef Block largest = Block(0, 0, 0, -1)
        for part in range(n_parts):
            end = self.part_end[part]
            if end - first > largest.end - largest.first:
                largest.first = first
                largest.end = end
            first = end
        self.blocks[number] = largest
        first = start
        for part in range(n_parts):
            end = self.part_end[part]
            if first != largest.first:
                self.blocks[self.n_blocks] = Block(first, end, 0, -1)
                for i in range(first, end):
                    self.block[self.members[i]] = self.n_blocks
                    self.states[moved] = self.members[i]
                    moved += 1
                self.n_blocks += 1
            first = end
        for i in range(moved):
            for j in range(self.predecessors.first[self.states[i]], self.predecessors.first[self.states[i] + 1]):
                self.mark_stale(self.predecessors.source[j])
        return 0

    def run(self):
        """Refine to the fixed point, and return each state's block."""
        cdef i32 number
        with nogil:
            while self.queue_head >= 0:
                number = self.queue_head
                self.queue_head = self.blocks[number].queued_next
                self.split(number)
        return np.asarray(self.block)
