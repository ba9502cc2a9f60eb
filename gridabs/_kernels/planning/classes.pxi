# Sorting the nodes of a layered graph into classes, by the rules of OGA or of KVDA.

@cython.final
cdef class Classes(Layers):
    cdef bint with_offsets  # KVDA: rewards go into offsets, and not into signatures
    cdef i32 recency
    cdef double reward_tolerance, transition_tolerance, pruning
    cdef double reward_grain  # rewards that round to the same multiple of it are equal
    cdef Numbering keys
    cdef Pool holders  # by the number of a key: the class that last had it
    cdef Pool listed  # the classes in the signature at hand, whose `scratch` is in use

    def __init__(self, Model model not None, rules):
        super().__init__(model)
        self.with_offsets = rules.with_offsets
        self.recency = rules.recency
        self.reward_tolerance = rules.reward_tolerance
        self.transition_tolerance = rules.transition_tolerance
        self.pruning = rules.pruning
        self.reward_grain = TIE * rules.reward_size
        self.keys = Numbering()
        self.holders = Pool(sizeof(i32))
        self.listed = Pool(sizeof(i32))

    cdef i32 plant(self, i32 root, i32 horizon) except -1 nogil:
        self.keys.clear()
        self.holders.count = 0
        return Layers.plant(self, root, horizon)

    cdef int reclassify(self, i32 deepest) except -1 nogil:
        """All that is marked, from the layer `deepest` up."""
        cdef Layer* layer
        cdef i32 depth, index
        for depth in range(deepest, -1, -1):
            layer = self.layer(depth)
            while layer.marked_pair:
                index = layer.marked_pair
                layer.marked_pair = self.pair(index).next_marked
                self.classify_pair(index, depth)
            while layer.marked_state:
                index = layer.marked_state
                layer.marked_state = self.node(index).next_marked
                self.classify_state(index)
        return 0

    cdef int classify_pair(self, i32 index, i32 depth) except -1 nogil:
        cdef PairNode* pair = self.pair(index)
        cdef bint is_tolerant = self.reward_tolerance > 0 or self.transition_tolerance > 0
        cdef i32 old = pair.group
        cdef i32 new
        if not pair.is_classified:
            pair.is_classified = True
            pair.next_in_layer = self.layer(depth).first_pair
            self.layer(depth).first_pair = index
            self.group(old).oldest = index
        if is_tolerant:
            new = self.tolerant_class(index, depth)
        else:
            new = self.class_with(self.pair_key(pair, depth), old)
        cdef double offset = self.pair_offset(pair) if self.with_offsets else 0
        if new != old or pair.visits == self.recency or fabs(offset - pair.offset) > self.reward_grain:
            self.mark_state(pair.owner)
        pair.is_marked = False
        pair.recent = 0
        if new == old and offset == pair.offset:
            return 0
        self.count_in(pair, -1)
        pair.group = new
        pair.offset = offset
        self.count_in(pair, 1)
        if is_tolerant and new != old:
            self.find_oldest(old, depth)
            self.find_oldest(new, depth)
        return 0

    cdef inline void count_in(self, PairNode* pair, i32 sign) noexcept nogil:
        cdef Group* group = self.group(pair.group)
        group.size += sign
        group.visits += sign * pair.visits
        group.total = group.total + sign * (pair.total - pair.visits * pair.offset) if group.size else 0

    cdef double pair_offset(self, PairNode* pair) noexcept nogil:
        cdef double ahead = 0
        cdef i32 index = pair.first_link
        while index:
            ahead += self.link(index).probability * self.node(self.link(index).child).offset
            index = self.link(index).next_of_parent
        return self.model.mean_reward[pair.pair] + self.model.gamma * ahead

    cdef int classify_state(self, i32 index) except -1 nogil:
        cdef StateNode* node = self.node(index)
        cdef u64 key = 0
        cdef double level = -INFINITY
        cdef Group* group
        cdef i32 i
        node.is_marked = False
        if node.n_tried < node.n_pairs:
            return 0
        for i in range(node.first_pair, node.first_pair + node.n_pairs):
            group = self.list_class(self.pair(i).group, -INFINITY)
            group.scratch = max(group.scratch, self.pair(i).offset)  # a worse pair of the same class adds nothing
            level = max(level, group.scratch)
        while self.listed.count:
            i = self.pop_class()
            key += mixed(i, (level - self.group(i).scratch) / self.reward_grain)

        cdef i32 new = self.class_with(key, node.group)
        self.group(node.group).size -= 1
        group = self.group(new)
        if not group.size:
            group.total = level
        group.size += 1
        cdef double offset = level - group.total
        if new != node.group or fabs(offset - node.offset) > self.reward_grain:
            i = node.first_parent
            while i:
                self.mark_pair(self.link(i).parent)
                i = self.link(i).next_of_child
        node.group = new
        node.offset = offset
        return 0

    cdef i32 class_with(self, u64 key, i32 own) except -1 nogil:
        """The class that has `key`. If there is none, a lone node's `own` takes it, or else a new one."""
        if self.group(own).key == key:
            return own
        cdef i32 number = self.keys.number(key)
        if number == self.holders.count:
            self.holders.add(1)
        cdef i32* holder = <i32*>self.holders.data + number
        if not (self.group(holder[0]).size and self.group(holder[0]).key == key):
            holder[0] = own if self.group(own).size == 1 else self.group_pool.add(1)
            self.group(holder[0]).key = key
        return holder[0]

    cdef u64 pair_key(self, PairNode* pair, i32 depth) except? 0 nogil:
        cdef u64 key = mixed(-1 - depth, self.signed_reward(pair) / self.reward_grain)
        cdef i32 group
        self.add_chances(pair, 1)
        while self.listed.count:
            group = self.pop_class()
            key += mixed(group, self.group(group).scratch / TIE)
        return key

    cdef inline double signed_reward(self, PairNode* pair) noexcept nogil:
        """The reward, as far as it is part of the signature."""
        return 0 if self.with_offsets else self.model.mean_reward[pair.pair]

    cdef int add_chances(self, PairNode* pair, double sign) except -1 nogil:
        """List the classes that `pair` has led to, each with its chance, leaving out the unlikely successors."""
        cdef double least = 0
        cdef i32 index = pair.first_link
        cdef Arc* link
        cdef Group* group
        while index and self.pruning:
            least = max(least, self.pruning * self.link(index).probability)
            index = self.link(index).next_of_parent
        index = pair.first_link
        while index:
            link = self.link(index)
            if link.probability >= least:
                group = self.list_class(self.node(link.child).group, 0)
                group.scratch += sign * link.probability
            index = link.next_of_parent
        return 0

    cdef inline Group* list_class(self, i32 index, double initial) except NULL nogil:
        cdef Group* group = self.group(index)
        cdef i32 place
        if not group.is_listed:
            group.is_listed = True
            group.scratch = initial
            place = self.listed.add(1)
            (<i32*>self.listed.data)[place] = index
        return group

    cdef inline i32 pop_class(self) noexcept nogil:
        self.listed.count -= 1
        cdef i32 index = (<i32*>self.listed.data)[self.listed.count]
        self.group(index).is_listed = False
        return index

    # With tolerances, a class is represented by its oldest member.

    cdef i32 tolerant_class(self, i32 index, i32 depth) except -1 nogil:
        cdef PairNode* pair = self.pair(index)
        cdef Group* own = self.group(pair.group)
        cdef bint represents = own.oldest == index
        if not represents and self.distance(pair, self.pair(own.oldest)) < INFINITY:
            return pair.group
        cdef i32 best = 0
        cdef double best_rank = INFINITY
        cdef double rank
        cdef i32 other = self.layer(depth).first_pair
        cdef Group* group
        while other:
            group = self.group(self.pair(other).group)
            if group != own and group.oldest == other and not (represents and group.size < own.size):
                rank = self.distance(pair, self.pair(other))
                if represents and rank < INFINITY:
                    rank = -group.size
                if rank < best_rank:
                    best = self.pair(other).group
                    best_rank = rank
            other = self.pair(other).next_in_layer
        if best:
            return best
        return pair.group if represents else self.group_pool.add(1)

    cdef double distance(self, PairNode* one, PairNode* other) except -1 nogil:
        """The larger of the two differences; infinite if either is past its tolerance."""
        cdef double rewards = fabs(self.signed_reward(one) - self.signed_reward(other))
        cdef double chances = 0
        if rewards > self.reward_tolerance + self.reward_grain:
            return INFINITY
        self.add_chances(one, 1)
        self.add_chances(other, -1)
        while self.listed.count:
            chances += fabs(self.group(self.pop_class()).scratch)
        if chances > self.transition_tolerance + TIE:
            return INFINITY
        return rint(max(rewards, chances) / TIE)  # so that rounding settles no tie

    cdef void find_oldest(self, i32 group, i32 depth) noexcept nogil:
        cdef i32 oldest = 0
        cdef i32 index = self.layer(depth).first_pair
        while index:
            if self.pair(index).group == group and (not oldest or index < oldest):
                oldest = index
            index = self.pair(index).next_in_layer
        self.group(group).oldest = oldest


cdef inline u64 mixed(i64 name, double amount) noexcept nogil:
    """A hash of a name and an amount, rounded to a whole number. Such hashes are summed, so order does not count."""
    return scramble(scramble(name + GOLDEN) + <i64>rint(amount))
