# Partition refinement. A state is signed again only after a successor has changed block, and the largest part of
# a split block keeps its number, so a state changes block at most log2(n) times.

cdef enum Matching:
    SAME
    ONE_TO_ONE
    ONTO


cdef struct Block:
    i32 first  # its states are members[first:end]
    i32 end
    i32 stale  # the first `stale` of them need signing again; the others all share one signature
    i32 queued_next

BLOCK = np.dtype([(name, np.int32) for name in ("first", "end", "stale", "queued_next")])


@cython.final
cdef class Refiner:
    cdef Model model
    cdef Matching matching
    cdef Signer signer
    cdef Predecessors predecessors
    cdef Numbering parts  # the distinct signatures in the block being split
    cdef Block[::1] blocks
    cdef i32[::1] block, members, position  # members[position[state]] == state
    cdef i32[::1] states, part, part_end  # scratch for one split
    cdef Entry[::1] entries
    cdef i32 n_blocks, queue_head, queue_tail
    cdef i64 work

    def __init__(self, Model model not None, labels, i32 n_blocks, Matching matching):
        cdef i32 n = model.n_states, block, i
        cdef i32[::1] first
        self.model, self.matching, self.n_blocks, self.queue_head = model, matching, n_blocks, -1
        self.block = labels.copy()
        self.signer, self.predecessors, self.parts = Signer(model, self.block), Predecessors(model), Numbering()
        first, self.members = group_by(self.block, n_blocks)
        self.position, self.states = np.empty(n, np.int32), np.empty(n, np.int32)
        self.part, self.part_end = np.empty(n, np.int32), np.empty(n + 1, np.int32)
        self.blocks, self.entries = np.empty(n, BLOCK), np.zeros(model.most_pairs + 1, ENTRY)
        for i in range(n):
            self.position[self.members[i]] = i
        for block in range(n_blocks):
            self.blocks[block] = Block(first[block], first[block + 1], 0, -1)
        for i in range(n):
            if not model.terminal[i]:
                self.mark(i)

    cdef inline void mark(self, i32 state) noexcept nogil:
        cdef i32 number = self.block[state]
        cdef Block* block = &self.blocks[number]
        cdef i32 at = self.position[state], front = block.first + block.stale
        if at < front or block.end - block.first == 1:
            return
        self.members[at], self.position[self.members[front]] = self.members[front], at
        self.members[front], self.position[state] = state, front
        block.stale += 1
        if block.stale == 1:
            block.queued_next = -1
            if self.queue_head < 0:
                self.queue_head = number
            else:
                self.blocks[self.queue_tail].queued_next = number
            self.queue_tail = number

    cdef inline u64 sign_state(self, i32 state) except? 1 nogil:
        cdef i32 first = self.model.first_pair[state], count = self.model.first_pair[state + 1] - first, i
        cdef u64 total = 0
        breathe(&self.work, 4 * (self.model.first_outcome[first + count] - self.model.first_outcome[first]))
        if self.matching == ONE_TO_ONE:
            for i in range(first, first + count):
                total += self.signer.sign(i)
        elif self.matching == SAME:
            for i in range(first, first + count):
                total += scramble(self.signer.sign(i) + self.model.action[i])
        else:
            for i in range(count):
                self.entries[i].key = self.signer.sign(first + i)
            sort_entries(&self.entries[0], count)
            for i in range(count):
                if i == 0 or self.entries[i].key != self.entries[i - 1].key:
                    total += self.entries[i].key
        return total

    cdef i32 sort_into_parts(self, Block block) except -1 nogil:
        """Order the block's states by signature. Returns the number of parts, whose ends are in `part_end`."""
        cdef i32 i, part, at, size, n_parts
        self.parts.clear()
        for i in range(block.stale):
            self.states[i] = self.members[block.first + i]
            n_parts = self.parts.count
            part = self.part[i] = self.parts.number(self.sign_state(self.states[i]))
            self.part_end[part] = 1 if part == n_parts else self.part_end[part] + 1
        n_parts, at = self.parts.count, block.first
        for part in range(n_parts):
            size = self.part_end[part]
            self.part_end[part] = at
            at += size
        for i in range(block.stale):
            at = self.part_end[self.part[i]]
            self.members[at], self.position[self.states[i]], self.part_end[self.part[i]] = self.states[i], at, at + 1
        # Stale states reach a block that is newer than any that the others reach, so the others are a part.
        self.part_end[n_parts] = block.end
        return n_parts + (block.first + block.stale < block.end)

    cdef int split(self, i32 number) except -1 nogil:
        cdef i32 n_parts = self.sort_into_parts(self.blocks[number])
        cdef i32 start = self.blocks[number].first, first = start, part, end, i, j, moved = 0
        cdef Block largest = Block(0, 0, 0, -1)
        for part in range(n_parts):
            end = self.part_end[part]
            if end - first > largest.end - largest.first:
                largest.first, largest.end = first, end
            first = end
        self.blocks[number], first = largest, start
        for part in range(n_parts):
            end = self.part_end[part]
            if first != largest.first:
                self.blocks[self.n_blocks] = Block(first, end, 0, -1)
                for i in range(first, end):
                    self.block[self.members[i]], self.states[moved] = self.n_blocks, self.members[i]
                    moved += 1
                self.n_blocks += 1
            first = end
        for i in range(moved):
            for j in range(self.predecessors.first[self.states[i]], self.predecessors.first[self.states[i] + 1]):
                self.mark(self.predecessors.source[j])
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
