# Uniformly random walks, several at once. Each move waits for the last, so the processor has time for other walks.

cdef enum:
    LANES = 8  # the most walks at once
    LONGEST_BLOCK = 25  # moves, between two looks at whether any walk goes on
    FRACTION_BITS = 56  # of a random word; multiplying by a count moves a choice into the bits above


cdef struct Onward:
    double reward
    u32 first  # the links that lead on from where this one arrives
    u32 count

ONWARD = np.dtype([("reward", np.float64), ("first", np.uint32), ("count", np.uint32)])


cdef struct Walk:
    i32 state
    i32 moves
    u64 stream
    double total  # its discounted return, once it has been walked


@cython.final
cdef class Walks:
    cdef Model model
    cdef Onward[::1] links  # by outcome; a last one stands for having ended, and leads to itself for nothing
    cdef Alias[::1] aliases  # over all of a state's outcomes; None where those are few and equally likely
    cdef i32 block  # the choices that one random word is good for

    def __init__(self, Model model not None):
        cdef i32 end = model.next_state.shape[0]
        cdef i32 outcome, target, state
        cdef i64 work = 0
        self.model = model
        self.links = np.empty(end + 1, ONWARD)
        self.links[end] = Onward(0, end, 1)
        with nogil:
            for outcome in range(end):
                target = model.next_state[outcome]
                self.links[outcome] = self.links[end] if model.terminal[target] else self.link_to(target)
                self.links[outcome].reward = model.reward[outcome]
                poll_interrupt(&work, 2)
        if model.deterministic and model.most_pairs <= 1 << (64 - FRACTION_BITS):
            self.aliases = None
            self.block = 1 + (FRACTION_BITS - 32) // max((<object>model.most_pairs - 1).bit_length(), 1)
            return
        first = np.asarray(model.first_outcome)[model.first_pair]
        chances = np.append(model.probability / np.repeat(np.diff(model.first_pair), np.diff(first)), 1)
        first = np.append(first, np.int32(end + 1))
        self.aliases = alias_tables(first, chances, np.diff(first).max())
        self.block = 16

    cdef inline Onward link_to(self, i32 state) noexcept nogil:
        cdef i32 first = self.model.outcomes_from(state)
        return Onward(0, first, self.model.outcomes_from(state + 1) - first)

    cdef inline void walk(self, Walk* walks, i32 count) noexcept nogil:
        """Set the totals of up to LANES `walks`. None depends on the others, which it may walk on with in vain."""
        cdef const Onward* links = &self.links[0]
        cdef Onward[LANES] starts
        cdef const Onward* at[LANES]
        cdef u64[LANES] bits
        cdef double[LONGEST_BLOCK + 1][LANES] totals  # after each move of a block
        cdef u32 end = self.links.shape[0] - 1
        cdef double gamma = self.model.gamma
        cdef double discount = 1
        cdef i32 left = 0
        cdef i32 lane, move, block, link
        cdef u64 word
        for lane in range(count):
            starts[lane] = self.link_to(walks[lane].state)
            at[lane] = &starts[lane]
            totals[0][lane] = 0
            left = max(left, walks[lane].moves)
        while left > 0 and discount > NEGLIGIBLE:
            block = min(self.block, left)
            if self.aliases is None:
                for lane in range(count):
                    bits[lane] = random_word(&walks[lane].stream) >> (64 - FRACTION_BITS)
                for move in range(block):
                    for lane in range(count):
                        word = bits[lane] * at[lane].count
                        bits[lane] = word & ((<u64>1 << FRACTION_BITS) - 1)
                        at[lane] = links + at[lane].first + (word >> FRACTION_BITS)
                        totals[move + 1][lane] = totals[move][lane] + discount * at[lane].reward
                    discount *= gamma
            else:
                for move in range(block):
                    for lane in range(count):
                        word = random_word(&walks[lane].stream)
                        link = at[lane].first + ((word >> 32) * at[lane].count >> 32)
                        link += (<u32>word >= self.aliases[link].share) * (self.aliases[link].other - link)
                        at[lane] = links + link
                        totals[move + 1][lane] = totals[move][lane] + discount * at[lane].reward
                    discount *= gamma
            left = 0
            for lane in range(count):
                totals[0][lane] = totals[min(walks[lane].moves, block)][lane]
                walks[lane].moves = max(walks[lane].moves - block, 0) * (at[lane].first != end)
                left = max(left, walks[lane].moves)
        for lane in range(count):
            walks[lane].total = totals[0][lane]
