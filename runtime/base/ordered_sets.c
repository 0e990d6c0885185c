/* Each set is a treap: a search tree that is also a heap of random priorities, which balances it.
 * Nothing here recurses, since it may run on a small stack. */
#include "base/ordered_sets.h"

#include "base/compiler.h"
#include "base/hash.h"

enum side {
    EARLIER,
    LATER
};

/* Links are indexes. Node 0 stands for none, and has size 0. */
struct set_node {
    struct set_member member;
    uint32_t children[2];
    uint32_t size, priority;
};

static int compare_members(struct set_member a, struct set_member b)
{
    return COMPARE(a.order, b.order) ?: COMPARE(a.value, b.value);
}

/* The side of the node on which the member belongs. */
static enum side side_for(const struct set_node *node, struct set_member member)
{
    return compare_members(member, node->member) > 0 ? LATER : EARLIER;
}

static uint32_t root_of(const struct ordered_sets *sets, uint64_t name)
{
    const uint64_t *root = map_find(&sets->root_by_name, name);

    return root ? (uint32_t)*root : 0;
}

static uint32_t count_before(const struct set_node *nodes, uint32_t at, struct set_member member)
{
    uint32_t count = 0;

    while (at) {
        enum side side = side_for(&nodes[at], member);
        if (side == LATER)
            count += nodes[nodes[at].children[EARLIER]].size + 1;
        at = nodes[at].children[side];
    }
    return count;
}

/* Shares the tree at `at` out between the two sides of a node that has no children yet. */
static void split_under(struct set_node *nodes, uint32_t at, struct set_node *parent)
{
    uint32_t earlier = count_before(nodes, at, parent->member);
    uint32_t sizes[2] = {earlier, nodes[at].size - earlier};
    uint32_t *links[2] = {&parent->children[EARLIER], &parent->children[LATER]};

    parent->size = nodes[at].size + 1;
    while (at) {
        struct set_node *node = &nodes[at];
        enum side inner = side_for(node, parent->member), outer = !inner;

        *links[outer] = at;
        node->size = sizes[outer];
        sizes[outer] -= nodes[node->children[outer]].size + 1;
        links[outer] = &node->children[inner];
        at = node->children[inner];
    }
    *links[EARLIER] = *links[LATER] = 0;
}

/* Puts one tree of a node's two children at `link`. */
static void join_children(struct set_node *nodes, const struct set_node *parent, uint32_t *link)
{
    uint32_t tops[2] = {parent->children[EARLIER], parent->children[LATER]};

    while (tops[EARLIER] && tops[LATER]) {
        enum side side = nodes[tops[LATER]].priority > nodes[tops[EARLIER]].priority;
        struct set_node *node = &nodes[tops[side]];

        *link = tops[side];
        node->size += nodes[tops[!side]].size;
        link = &node->children[!side];
        tops[side] = *link;
    }
    *link = tops[EARLIER] | tops[LATER];
}

bool ordered_set_add(struct ordered_sets *sets, uint64_t name, struct set_member member)
{
    size_t index = sets->first_free ? sets->first_free : MAX(sets->nodes.count, (size_t)1);
    uint64_t *stored_root = index < UINT32_MAX && ARRAY_EXTEND(sets->nodes, index + 1)
                                ? map_insert(&sets->root_by_name, name)
                                : NULL;

    if (!stored_root)
        return false;
    struct set_node *nodes = sets->nodes.items, *added = &nodes[index];
    uint32_t root = (uint32_t)*stored_root, *link = &root;

    sets->first_free = added->children[EARLIER];
    *added = (struct set_node){member, .priority = (uint32_t)hash_add(index, member.order)};
    while (*link && nodes[*link].priority > added->priority) {
        nodes[*link].size++;
        link = &nodes[*link].children[side_for(&nodes[*link], member)];
    }
    split_under(nodes, *link, added);
    *link = (uint32_t)index;
    *stored_root = root;
    return true;
}

void ordered_set_remove(struct ordered_sets *sets, uint64_t name, struct set_member member)
{
    uint64_t *stored_root = map_find(&sets->root_by_name, name);
    struct set_node *nodes = sets->nodes.items;
    uint32_t root = stored_root ? (uint32_t)*stored_root : 0, index = root, *link = &root;

    while (index && compare_members(member, nodes[index].member))
        index = nodes[index].children[side_for(&nodes[index], member)];
    if (!index)
        return;
    while (*link != index) {
        nodes[*link].size--;
        link = &nodes[*link].children[side_for(&nodes[*link], member)];
    }
    join_children(nodes, &nodes[index], link);
    nodes[index].children[EARLIER] = sets->first_free;
    sets->first_free = index;
    if (root)
        *stored_root = root;
    else
        map_remove(&sets->root_by_name, name);
}

uint32_t ordered_set_size(const struct ordered_sets *sets, uint64_t name)
{
    uint32_t root = root_of(sets, name);

    return root ? sets->nodes.items[root].size : 0;
}

uint32_t ordered_set_count_before(const struct ordered_sets *sets, uint64_t name, uint64_t order)
{
    return count_before(sets->nodes.items, root_of(sets, name), (struct set_member){order, 0});
}

bool ordered_set_at(const struct ordered_sets *sets, uint64_t name, uint64_t index,
                    struct set_member *member)
{
    const struct set_node *nodes = sets->nodes.items;

    for (uint32_t at = root_of(sets, name); at;) {
        uint32_t earlier = nodes[nodes[at].children[EARLIER]].size;
        if (index == earlier) {
            *member = nodes[at].member;
            return true;
        }
        at = nodes[at].children[index > earlier];
        index -= index > earlier ? earlier + 1 : 0;
    }
    return false;
}

void ordered_sets_free(struct ordered_sets *sets)
{
    map_free(&sets->root_by_name);
    ARRAY_FREE(sets->nodes);
    sets->first_free = 0;
}
