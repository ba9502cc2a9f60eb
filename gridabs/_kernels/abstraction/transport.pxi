# The Wasserstein distance between the outcomes of two pairs. Those of the first are the sources, and those of the
# second the sinks. The metric needs millions of these, most with a handful of outcomes, so a call of a library's
# solver would cost far more than solving.

@cython.final
cdef class Transport:
    """The cost of moving one pair's outcomes onto another's: two quick bounds, and the exact value."""
    cdef Model model
    cdef const double[:, ::1] cost  # by state; the caller changes it between calls
    cdef double[::1] room  # by sink: the mass that it can still take
    cdef double[:, ::1] flow  # [source, sink]
    cdef double[::1] source_potential, sink_potential  # the dual solution
    cdef double[::1] source_distance, sink_distance  # from the source being routed, in reduced costs
    cdef i32[::1] source_parent, sink_parent  # the sink before each source on that way, and the source before each sink
    cdef u8[::1] sink_settled

    def __init__(self, Model model not None, const double[:, ::1] cost not None):
        cdef i64 most = max(model.most_outcomes, 1)
        self.model = model
        self.cost = cost
        self.room = np.empty(most)
        self.flow = np.empty((most, most))
        self.source_potential = np.empty(most)
        self.sink_potential = np.empty(most)
        self.source_distance = np.empty(most)
        self.sink_distance = np.empty(most)
        self.source_parent = np.empty(most, np.int32)
        self.sink_parent = np.empty(most, np.int32)
        self.sink_settled = np.empty(most, np.uint8)

    cdef inline Row row(self, i32 pair) noexcept nogil:
        cdef i32 first = self.model.first_outcome[pair]
        return Row(&self.model.next_state[first], &self.model.probability[first], self.model.count_outcomes(pair), 0)

    cdef inline double at_least(self, i32 from_pair, i32 to_pair) noexcept nogil:
        """A feasible point of the dual: each source pays its cheapest route, and each sink the least that is left."""
        cdef Row sources = self.row(from_pair)
        cdef Row sinks = self.row(to_pair)
        cdef double* sink_potential = &self.sink_potential[0]
        cdef const double* costs
        cdef double least
        cdef double total = 0
        cdef i32 source, sink
        for sink in range(sinks.count):
            sink_potential[sink] = INFINITY
        for source in range(sources.count):
            costs = &self.cost[sources.next_state[source], 0]
            least = INFINITY
            for sink in range(sinks.count):
                least = min(least, costs[sinks.next_state[sink]])
            for sink in range(sinks.count):
                sink_potential[sink] = min(sink_potential[sink], costs[sinks.next_state[sink]] - least)
            total += sources.probability[source] * least
        for sink in range(sinks.count):
            total += sinks.probability[sink] * sink_potential[sink]
        return total

    cdef inline double at_most(self, i32 from_pair, i32 to_pair) noexcept nogil:
        """A feasible plan: each source in turn fills the cheapest sinks that have room."""
        cdef Row sources = self.row(from_pair)
        cdef Row sinks = self.row(to_pair)
        cdef double* room = &self.room[0]
        cdef const double* costs
        cdef double left, least, moved
        cdef double total = 0
        cdef i32 source, sink, cheapest
        memcpy(room, sinks.probability, sinks.count * sizeof(double))
        for source in range(sources.count):
            costs = &self.cost[sources.next_state[source], 0]
            left = sources.probability[source]
            while left > 0:
                cheapest = -1
                least = INFINITY
                for sink in range(sinks.count):
                    if room[sink] > 0 and costs[sinks.next_state[sink]] < least:
                        cheapest = sink
                        least = costs[sinks.next_state[sink]]
                if cheapest < 0:
                    break
                moved = min(left, room[cheapest])
                total += moved * least
                left -= moved
                room[cheapest] -= moved
        return total

    cdef double exactly(self, i32 from_pair, i32 to_pair, i64* work) except -1 nogil:
        """The minimum-cost flow by successive shortest paths (Ahuja, Magnanti and Orlin 1993, section 9.7)."""
        cdef Row sources = self.row(from_pair)
        cdef Row sinks = self.row(to_pair)
        cdef i32 source, sink
        cdef double left
        cdef double total = 0
        for sink in range(sinks.count):
            self.room[sink] = sinks.probability[sink]
            self.sink_potential[sink] = 0
        for source in range(sources.count):
            self.source_potential[source] = 0
            for sink in range(sinks.count):
                self.flow[source, sink] = 0
            left = sources.probability[source]
            while left > 0:
                sink = self.nearest_room(sources, sinks, source)
                if sink < 0:  # what is left is rounding
                    break
                left -= self.augment(source, sink, left)
                poll_interrupt(work, <i64>(source + 1) * sinks.count)
        for source in range(sources.count):
            for sink in range(sinks.count):
                total += self.flow[source, sink] * self.cost[sources.next_state[source], sinks.next_state[sink]]
        return total

    cdef i32 nearest_room(self, Row sources, Row sinks, i32 origin) noexcept nogil:
        """Dijkstra from the source `origin` to the nearest sink with room, or -1. It updates the potentials.

        A way may undo flow of the earlier sources, which has the reduced cost 0.
        """
        cdef i32 source, sink, nearest
        cdef double distance
        for source in range(origin):
            self.source_distance[source] = INFINITY
        for sink in range(sinks.count):
            self.sink_distance[sink] = INFINITY
            self.sink_settled[sink] = False
        self.relax(sources, sinks, origin, 0)
        while True:
            nearest = -1
            distance = INFINITY
            for sink in range(sinks.count):
                if not self.sink_settled[sink] and self.sink_distance[sink] < distance:
                    nearest = sink
                    distance = self.sink_distance[sink]
            if nearest < 0:
                return -1
            if self.room[nearest] > 0:
                break
            self.sink_settled[nearest] = True
            for source in range(origin):
                if self.flow[source, nearest] > 0 and self.source_distance[source] == INFINITY:
                    self.source_parent[source] = nearest
                    self.relax(sources, sinks, source, distance)
        for source in range(origin + 1):
            self.source_potential[source] += max(distance - self.source_distance[source], 0)
        for sink in range(sinks.count):
            self.sink_potential[sink] -= max(distance - self.sink_distance[sink], 0)
        return nearest

    cdef inline void relax(self, Row sources, Row sinks, i32 source, double distance) noexcept nogil:
        """Settle `source` at `distance`, and offer its routes to the sinks."""
        cdef const double* costs = &self.cost[sources.next_state[source], 0]
        cdef double reduced
        cdef i32 sink
        self.source_distance[source] = distance
        for sink in range(sinks.count):
            reduced = costs[sinks.next_state[sink]] - self.source_potential[source] - self.sink_potential[sink]
            if not self.sink_settled[sink] and distance + reduced < self.sink_distance[sink]:
                self.sink_distance[sink] = distance + reduced
                self.sink_parent[sink] = source

    cdef double augment(self, i32 origin, i32 target, double supply) noexcept nogil:
        """Send as much of `supply` as fits along the way that `nearest_room` found, and return the amount."""
        cdef double moved = min(supply, self.room[target])
        cdef i32 source = self.sink_parent[target]
        cdef i32 sink
        while source != origin:
            sink = self.source_parent[source]
            moved = min(moved, self.flow[source, sink])
            source = self.sink_parent[sink]
        self.room[target] -= moved
        source = self.sink_parent[target]
        self.flow[source, target] += moved
        while source != origin:
            sink = self.source_parent[source]
            self.flow[source, sink] -= moved
            source = self.sink_parent[sink]
            self.flow[source, sink] += moved
        return moved
