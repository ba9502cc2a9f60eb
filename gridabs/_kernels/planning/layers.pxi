# The search graph of OGA and KVDA: a node for each state and depth, and one for each of its pairs.
# Every node is in a class. Lists are linked by index, and item 0 of each pool is unused, so that 0 ends them.

cdef struct StateNode:
    double offset  # its value less that of its class's reference
    i32 state
    i32 depth
    i32 group  # its class
    i32 first_pair  # its pair nodes are first_pair:first_pair + n_pairs, the tried ones first
    i32 n_pairs  # 0 until the node is first left
    i32 n_tried
    i32 first_parent  # a link
    i32 next_marked
    bint is_marked


cdef struct PairNode:
    double total  # of its returns
    double offset  # its value less its class's
    i32 visits
    i32 recent  # the visits since it was last classified
    i32 pair
    i32 owner  # its state node
    i32 group
    i32 first_link
    i32 next_in_layer  # among those that have been classified
    i32 next_marked
    bint is_marked
    bint is_classified


cdef struct Arc:
    double probability
    i32 outcome
    i32 parent  # a pair node
    i32 child  # a state node
    i32 next_of_parent
    i32 next_of_child


cdef struct Group:
    double total  # for pairs, the sum of their returns less their offsets; for states, the reference's level
    double scratch
    u64 key  # a hash of its members' signature, or 0
    i32 visits
    i32 size
    i32 oldest  # member; only for pairs under tolerances
    bint is_listed  # while a signature is worked out


cdef struct Layer:
    i32 ending  # the class of its terminal and horizon nodes
    i32 first_pair  # that has been classified
    i32 marked_pair
    i32 marked_state


cdef class Layers:
    cdef Model model
    cdef Pool state_pool, pair_pool, link_pool, group_pool, layer_pool
    cdef Numbering numbering  # of (depth, state), as in `state_pool`
    cdef i32 horizon

    def __init__(self, Model model not None):
        self.model = model
        self.state_pool = Pool(sizeof(StateNode))
        self.pair_pool = Pool(sizeof(PairNode))
        self.link_pool = Pool(sizeof(Arc))
        self.group_pool = Pool(sizeof(Group))
        self.layer_pool = Pool(sizeof(Layer))
        self.numbering = Numbering()

    @cython.final
    cdef inline StateNode* node(self, i32 index) noexcept nogil:
        return <StateNode*>self.state_pool.data + index

    @cython.final
    cdef inline PairNode* pair(self, i32 index) noexcept nogil:
        return <PairNode*>self.pair_pool.data + index

    @cython.final
    cdef inline Arc* link(self, i32 index) noexcept nogil:
        return <Arc*>self.link_pool.data + index

    @cython.final
    cdef inline Group* group(self, i32 index) noexcept nogil:
        return <Group*>self.group_pool.data + index

    @cython.final
    cdef inline Layer* layer(self, i32 depth) noexcept nogil:
        return <Layer*>self.layer_pool.data + depth

    cdef i32 plant(self, i32 root, i32 horizon) except -1 nogil:
        """Start a new graph, and return its root."""
        self.horizon = horizon
        self.numbering.clear()
        self.numbering.number(<u64>-1)
        self.layer_pool.count = 0
        self.state_pool.count = 0
        self.pair_pool.count = 0
        self.link_pool.count = 0
        self.group_pool.count = 0
        self.state_pool.add(1)
        self.pair_pool.add(1)
        self.link_pool.add(1)
        self.group_pool.add(1)
        return self.node_at(root, 0)

    @cython.final
    cdef inline bint is_leaf(self, StateNode* node) noexcept nogil:
        return node.depth == self.horizon or self.model.terminal[node.state]

    @cython.final
    cdef inline i32 node_at(self, i32 state, i32 depth) except -1 nogil:
        """The node of a state and a depth, made if it is new."""
        cdef i32 index = self.numbering.number(<u64>depth << 32 | state)
        if index < self.state_pool.count:
            return index
        if depth == self.layer_pool.count:
            self.layer_pool.add(1)
        self.state_pool.add(1)
        cdef StateNode* node = self.node(index)
        node.state = state
        node.depth = depth
        if not self.is_leaf(node):
            node.group = self.group_pool.add(1)
        else:
            if not self.layer(depth).ending:
                self.layer(depth).ending = self.group_pool.add(1)
            node.group = self.layer(depth).ending
        self.group(node.group).size += 1
        return index

    @cython.final
    cdef inline i32 follow(self, i32 parent, i32 outcome) except -1 nogil:
        """The state node that an outcome of a pair node leads to."""
        cdef PairNode* pair = self.pair(parent)
        cdef i32 index = pair.first_link
        while index and self.link(index).outcome != outcome:
            index = self.link(index).next_of_parent
        if index:
            return self.link(index).child
        cdef i32 child = self.node_at(self.model.next_state[outcome], self.node(pair.owner).depth + 1)
        index = self.link_pool.add(1)
        self.link(index)[0] = Arc(
            self.model.probability[outcome], outcome, parent, child, pair.first_link, self.node(child).first_parent
        )
        pair.first_link = index
        self.node(child).first_parent = index
        return child

    @cython.final
    cdef inline double estimate(self, PairNode* pair) noexcept nogil:
        cdef Group* group = self.group(pair.group)
        return group.total / group.visits + pair.offset

    @cython.final
    cdef inline void mark_pair(self, i32 index) noexcept nogil:
        cdef PairNode* pair = self.pair(index)
        cdef Layer* layer = self.layer(self.node(pair.owner).depth)
        if not pair.is_marked:
            pair.is_marked = True
            pair.next_marked = layer.marked_pair
            layer.marked_pair = index

    @cython.final
    cdef inline void mark_state(self, i32 index) noexcept nogil:
        cdef StateNode* node = self.node(index)
        if not node.is_marked:
            node.is_marked = True
            node.next_marked = self.layer(node.depth).marked_state
            self.layer(node.depth).marked_state = index
