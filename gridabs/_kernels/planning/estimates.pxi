# A model estimated from sampled moves, with a cautious and an optimistic value for each state and pair.

cdef struct Bounds:
    double sure  # as if all that is unknown were worth the least
    double upper  # or the most


cdef struct Successor:
    i32 state
    i32 count


cdef struct Tally:
    Bounds q
    double rewards  # their sum
    double weight  # 1 / visits
    i64 visits
    i32 first  # of its successors; their room is their number, rounded up to a power of 2
    i32 n_successors

TALLY = np.dtype([("bytes", np.uint64, sizeof(Tally) // 8)])


@cython.final
cdef class Estimates:
    cdef const i32[::1] first_pair
    cdef object memory
    cdef Tally* tallies  # by pair
    cdef Bounds* values  # by state
    cdef Pool successors
    cdef Pool touched  # the states that have been left or refreshed
    cdef u8[::1] is_touched
    cdef Bounds unknown
    cdef double gamma
    cdef i32 trusted  # the visits after which a pair is known
    cdef Spread spread  # of the sure values of the pairs that have been tried

    def __init__(self, const i32[::1] first_pair, terminal, optimism, i32 trusted):
        self.first_pair = first_pair
        self.gamma = optimism.gamma
        self.unknown = Bounds(optimism.lowest, optimism.highest)
        self.trusted = trusted
        cdef u64[::1] tallies = np.zeros(first_pair[len(terminal)] + 1, TALLY).view(np.uint64)
        cdef double[:, ::1] values = np.where(np.asarray(terminal)[:, None], 0.0, [optimism.lowest, optimism.highest])
        self.memory = (tallies, values)
        self.tallies = <Tally*>&tallies[0]
        self.values = <Bounds*>&values[0, 0]
        self.successors = Pool(sizeof(Successor))
        self.touched = Pool(sizeof(i32))
        self.is_touched = np.zeros(len(terminal), np.uint8)

    cdef void clear(self) noexcept nogil:
        cdef i32 i, state, first
        for i in range(self.touched.count):
            state = (<i32*>self.touched.data)[i]
            first = self.first_pair[state]
            memset(&self.tallies[first], 0, (self.first_pair[state + 1] - first) * sizeof(Tally))
            self.values[state] = self.unknown
            self.is_touched[state] = False
        self.touched.count = 0
        self.successors.count = 0
        self.spread = Spread(0, 0, 0)

    cdef inline int record(self, i32 state, i32 pair, double reward, i32 landing) except -1 nogil:
        """Count a move. Returns whether the pair has never led there before."""
        cdef Tally* tally = &self.tallies[pair]
        cdef Successor* known = <Successor*>self.successors.data + tally.first
        cdef i32 i
        if not self.is_touched[state]:
            self.is_touched[state] = True
            i = self.touched.add(1)
            (<i32*>self.touched.data)[i] = state
        if tally.visits == 0x7FFFFFFF:  # more would overflow the counts, and change nothing
            return False
        self.spread.count += tally.visits == 0
        tally.visits += 1
        tally.weight = 1.0 / tally.visits
        tally.rewards += reward
        for i in range(tally.n_successors):
            if known[i].state == landing:
                known[i].count += 1
                return False
        if tally.n_successors & (tally.n_successors - 1) == 0:
            i = self.successors.add(max(2 * tally.n_successors, 1))
            known = <Successor*>self.successors.data
            memcpy(known + i, known + tally.first, tally.n_successors * sizeof(Successor))
            tally.first = i
        (<Successor*>self.successors.data)[tally.first + tally.n_successors] = Successor(landing, 1)
        tally.n_successors += 1
        return True

    cdef inline i64 refresh(self, i32 state) noexcept nogil:
        """Work out the values of a state's pairs, and its own, from those of its successors. Returns the work."""
        cdef Bounds best = Bounds(self.unknown.sure, -INFINITY)
        cdef Bounds ahead
        cdef Tally* tally
        cdef Successor* known
        cdef double sure
        cdef i32 pair, i
        cdef i64 work = 1
        if not self.is_touched[state]:
            return work
        for pair in range(self.first_pair[state], self.first_pair[state + 1]):
            tally = &self.tallies[pair]
            if tally.visits < self.trusted:
                best.upper = max(best.upper, self.unknown.upper)
                continue
            known = <Successor*>self.successors.data + tally.first
            ahead = Bounds(0, 0)
            for i in range(tally.n_successors):
                ahead.sure += known[i].count * self.values[known[i].state].sure
                ahead.upper += known[i].count * self.values[known[i].state].upper
            work += tally.n_successors
            sure = max((tally.rewards + self.gamma * ahead.sure) * tally.weight, self.unknown.sure)
            replace_value(&self.spread, tally.q.sure, sure)
            tally.q = Bounds(sure, (tally.rewards + self.gamma * ahead.upper) * tally.weight)
            best.sure = max(best.sure, sure)
            best.upper = max(best.upper, tally.q.upper)
        self.values[state] = best
        return work

    cdef inline double deviation_at(self, i32 state) noexcept nogil:
        """That of all sure values, but at most half the range of this state's, which is tiny far from a goal."""
        cdef double span = self.values[state].upper - self.unknown.sure
        cdef double deviation = deviation_of(&self.spread)
        return min(deviation, span / 2) if span > TIE * fabs(self.unknown.sure) else deviation

    cdef inline double hope(self, i32 pair) noexcept nogil:
        return self.tallies[pair].q.upper if self.tallies[pair].visits >= self.trusted else self.unknown.upper

    cdef bint prefers(self, i32 pair, i32 other) noexcept nogil:
        """By the sure values, and where those tie, by the optimistic ones."""
        cdef double own = self.tallies[pair].q.sure if self.tallies[pair].visits >= self.trusted else self.unknown.sure
        cdef double rival = self.unknown.sure
        if self.tallies[other].visits >= self.trusted:
            rival = self.tallies[other].q.sure
        if fabs(own - rival) > TIE * fabs(own):
            return own > rival
        return self.hope(pair) - self.hope(other) > TIE * fabs(self.hope(pair))
