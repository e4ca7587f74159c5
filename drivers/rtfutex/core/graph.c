// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps every node's priority equal to the best own priority upstream of it.
 *
 * A gain simply flows downstream. A loss cannot: in a cycle each node would keep
 * the lost priority because its donor still has it. So a loss first blanks every
 * node that may have lived on that priority, and then lets what is really left
 * flow in again. No thread sees the blanks, since floors change at the unlock.
 */

#include <linux/rbtree_augmented.h>

#include "core/private.h"

void rtfutex_graph_init(struct rtfutex_graph *graph)
{
	raw_spin_lock_init(&graph->lock);
	INIT_LIST_HEAD(&graph->touched);
}

void rtfutex_node_init(struct rtfutex_node *node)
{
	node->donors = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&node->out);
	INIT_LIST_HEAD(&node->work);
	INIT_LIST_HEAD(&node->touched);
	node->own = RTFUTEX_PRIO_NONE;
	node->prio = RTFUTEX_PRIO_NONE;
	node->thread = NULL;
}

static int donated(const struct rtfutex_node *node)
{
	struct rtfutex_edge *top = rtfutex_top_donor(node);

	return top ? top->prio : RTFUTEX_PRIO_NONE;
}

static bool ranks_before(struct rb_node *a, const struct rb_node *b)
{
	const struct rtfutex_edge *x = rb_entry(a, struct rtfutex_edge, rank);
	const struct rtfutex_edge *y = rb_entry(b, struct rtfutex_edge, rank);

	return x->prio != y->prio ? x->prio < y->prio : x->arrival < y->arrival;
}

static void touch(struct rtfutex_graph *graph, struct rtfutex_node *node)
{
	if (node->thread && list_empty(&node->touched))
		list_add_tail(&node->touched, &graph->touched);
}

static void add_work(struct rtfutex_node *node, struct list_head *work)
{
	if (list_empty(&node->work))
		list_add_tail(&node->work, work);
}

/*
 * Most nodes have one donor at most, and then there is nothing to sort. The rest is kept out
 * of line, so that linking and unlinking such a donor saves no registers.
 */
static bool is_only_donor(const struct rtfutex_edge *edge)
{
	return likely(edge->to->donors.rb_root.rb_node == &edge->rank &&
		      !edge->rank.rb_left && !edge->rank.rb_right);
}

static __always_inline void rerank(struct rtfutex_graph *graph, struct rtfutex_edge *edge, int prio)
{
	edge->prio = prio;
	if (!is_only_donor(edge)) {
		rb_erase_cached(&edge->rank, &edge->to->donors);
		rb_add_cached(&edge->rank, &edge->to->donors, ranks_before);
	}
	touch(graph, edge->to);
}

/* Let priorities flow from the nodes in @work. Every step is a gain, so it ends. */
static void flow(struct rtfutex_graph *graph, struct list_head *work)
{
	while (!list_empty(work)) {
		struct rtfutex_node *node = list_first_entry(work, struct rtfutex_node, work);
		int prio = min(node->own, donated(node));
		struct rtfutex_edge *edge;

		list_del_init(&node->work);
		if (prio >= node->prio)
			continue;

		node->prio = prio;
		list_for_each_entry(edge, &node->out, sibling) {
			rerank(graph, edge, prio);
			add_work(edge->to, work);
		}
	}
}

static bool may_live_on(const struct rtfutex_node *node, int lost)
{
	return node->prio == lost && node->own != lost;
}

static noinline void spread(struct rtfutex_graph *graph, struct rtfutex_node *start, int lost)
{
	struct rtfutex_node *node;
	struct rtfutex_edge *edge;
	LIST_HEAD(work);

	add_work(start, &work);
	if (may_live_on(start, lost)) {
		/* The list grows at its tail while we walk it. */
		list_for_each_entry(node, &work, work) {
			node->prio = RTFUTEX_PRIO_NONE;
			list_for_each_entry(edge, &node->out, sibling) {
				rerank(graph, edge, RTFUTEX_PRIO_NONE);
				if (may_live_on(edge->to, lost))
					add_work(edge->to, &work);
			}
		}
	}
	flow(graph, &work);
}

/* One of @node's sources changed. It offered @lost before, or RTFUTEX_PRIO_NONE. */
static __always_inline void update(struct rtfutex_graph *graph, struct rtfutex_node *node, int lost)
{
	/* A node that passes nothing on is in no cycle, so its donors are right. */
	if (list_empty(&node->out))
		node->prio = min(node->own, donated(node));
	else
		spread(graph, node, lost);
}

/*
 * @node has a new donor with @prio. Along a chain of only donors that needs no list of work.
 * Returns the node where the chain forks or joins another, for spread(), or NULL.
 */
static __always_inline struct rtfutex_node *gain(struct rtfutex_graph *graph,
						 struct rtfutex_node *node, int prio)
{
	while (prio < node->prio) {
		struct rtfutex_edge *edge;

		if (list_empty(&node->out)) {
			node->prio = prio;
			break;
		}
		edge = list_first_entry(&node->out, struct rtfutex_edge, sibling);
		if (!list_is_last(&edge->sibling, &node->out) || !is_only_donor(edge))
			return node;
		node->prio = prio;
		edge->prio = prio;
		node = edge->to;
		touch(graph, node);
	}
	return NULL;
}

void rtfutex_node_set_own(struct rtfutex_graph *graph, struct rtfutex_node *node, int prio)
{
	int lost = node->own;

	lockdep_assert_held(&graph->lock);

	if (prio == lost)
		return;
	node->own = prio;
	update(graph, node, lost);
}

/* A thread's own priority is tracked only while it has an edge to pass it along. */
static __always_inline void catch_up(struct rtfutex_graph *graph, struct rtfutex_node *from)
{
	int own;

	if (!from->thread)
		return;
	/* Pairs with the barrier in note_change(). */
	smp_mb();
	own = READ_ONCE(from->thread->undonated);
	if (unlikely(own != from->own))
		rtfutex_node_set_own(graph, from, own);
}

static noinline void spread_gain(struct rtfutex_graph *graph, struct rtfutex_edge *edge,
				 struct rtfutex_node *fork)
{
	spread(graph, fork, RTFUTEX_PRIO_NONE);
	catch_up(graph, edge->from);
}

/* @edge is among its target's donors now. */
static __always_inline void finish_link(struct rtfutex_graph *graph, struct rtfutex_edge *edge)
{
	struct rtfutex_node *from = edge->from, *to = edge->to, *fork;

	touch(graph, to);
	fork = gain(graph, to, edge->prio);
	if (unlikely(fork))
		spread_gain(graph, edge, fork);
	else
		catch_up(graph, from);
}

static noinline void link_among_others(struct rtfutex_graph *graph, struct rtfutex_edge *edge)
{
	rb_add_cached(&edge->rank, &edge->to->donors, ranks_before);
	finish_link(graph, edge);
}

void rtfutex_edge_link(struct rtfutex_graph *graph, struct rtfutex_edge *edge,
		       struct rtfutex_node *from, struct rtfutex_node *to)
{
	lockdep_assert_held(&graph->lock);

	edge->from = from;
	edge->to = to;
	edge->arrival = graph->arrivals++;
	edge->prio = from->prio;
	list_add_tail(&edge->sibling, &from->out);
	if (unlikely(!RB_EMPTY_ROOT(&to->donors.rb_root))) {
		link_among_others(graph, edge);
		return;
	}
	/* What rb_add_cached() makes of an empty tree. */
	edge->rank = (struct rb_node){ .__rb_parent_color = RB_BLACK };
	to->donors = (struct rb_root_cached){ { &edge->rank }, &edge->rank };
	finish_link(graph, edge);
}

/* @edge is no longer among its target's donors. */
static __always_inline void finish_unlink(struct rtfutex_graph *graph, struct rtfutex_edge *edge)
{
	struct rtfutex_node *to = edge->to;

	__list_del_entry(&edge->sibling);
	edge->to = NULL;
	touch(graph, to);
	update(graph, to, edge->prio);
}

static noinline void unlink_among_others(struct rtfutex_graph *graph, struct rtfutex_edge *edge)
{
	rb_erase_cached(&edge->rank, &edge->to->donors);
	finish_unlink(graph, edge);
}

void rtfutex_edge_unlink(struct rtfutex_graph *graph, struct rtfutex_edge *edge)
{
	lockdep_assert_held(&graph->lock);

	if (!is_only_donor(edge)) {
		unlink_among_others(graph, edge);
		return;
	}
	edge->to->donors = RB_ROOT_CACHED;
	finish_unlink(graph, edge);
}

/* Take note of a change in @thread's undonated priority. */
void rtfutex_graph_refresh(struct rtfutex_thread *thread)
{
	struct rtfutex_graph *graph = &thread->domain->graph;
	unsigned long flags = rtfutex_graph_lock(graph);

	rtfutex_node_set_own(graph, &thread->node, READ_ONCE(thread->undonated));
	rtfutex_graph_unlock(graph, flags);
}

static noinline void trace_donation(struct rtfutex_thread *thread, int floor)
{
	trace_rtfutex_donate(thread->task->pid, rtfutex_prio_to_fifo(floor));
}

void rtfutex_graph_unlock(struct rtfutex_graph *graph, unsigned long flags)
	__releases(&graph->lock)
{
	while (!list_empty(&graph->touched)) {
		struct rtfutex_node *node = list_first_entry(&graph->touched, typeof(*node), touched);
		struct rtfutex_thread *thread = node->thread;
		int floor = donated(node);

		list_del_init(&node->touched);
		if (floor == thread->donated_floor)
			continue;
		if (trace_rtfutex_donate_enabled())
			trace_donation(thread, floor);
		rtfutex_set_floor(thread, &thread->donated_floor, floor);
	}
	raw_spin_unlock_irqrestore(&graph->lock, flags);
}
