/*
 * fulock-pi-asym: rtf_fulock_asym_unlock() against drivers/rtfutex/fusyn/asym.c.
 *
 * Three threads on three CPUs share one lock, and thread 2 may give up at any time. The store
 * of an unlock waits in a buffer, while its thread goes on, until it drains by itself or the
 * thread meets a barrier. Each atomic block is one instruction, or one hold of the graph lock.
 *
 * BROKEN_NO_FENCE	the contender sends no interrupt
 * BROKEN_NO_SECOND_READ	it does not read the word again afterwards
 * BROKEN_NO_LOOK	the unlock does not look at the page after its store
 * BROKEN_TRUSTS_MARK	other calls believe a marked owner without reading the word
 */

#define THREADS	3
#define NOBODY	THREADS

/* The lock's word. */
byte named = NOBODY;
bool kernel_bit;

bool buffered[THREADS];

/* The kernel. A thread's page says "marked" exactly if page_marked() holds. */
byte owner = NOBODY, confirmer = NOBODY;
bool marked, queued[THREADS], woken[THREADS], granted[THREADS];

byte inside;

#define page_marked(t)	(marked && owner == t)
#define anyone_queued	(queued[0] || queued[1] || queued[2])
#define first_queued	(queued[0] -> 0 : (queued[1] -> 1 : 2))

inline drain(t) {
	if :: buffered[t] -> buffered[t] = false; named = NOBODY; kernel_bit = false :: else fi
}

inline set_owner(t) {
	owner = t; marked = false; confirmer = NOBODY
}

inline nominate() {
	set_owner(NOBODY);
	if :: anyone_queued -> woken[first_queued] = true :: else fi
}

inline check_mark() {
	if :: marked && !(named == owner && kernel_bit) -> nominate() :: else fi
}

/* fulock_look(), after the barrier that entering the kernel and taking its lock amount to. */
inline look() {
	drain(me);
#ifndef BROKEN_TRUSTS_MARK
	check_mark()
#endif
}

inline slow_lock() {
	do
	:: atomic {
		look();
		if
		:: granted[me] -> granted[me] = false; got_it = true; break
		:: !granted[me] && owner == NOBODY && named == NOBODY ->
			queued[me] = false; named = me; kernel_bit = anyone_queued;
			if :: anyone_queued -> set_owner(me) :: else fi;
			got_it = true; break
		:: !granted[me] && (owner != NOBODY || named != NOBODY) ->
			if
			:: owner == NOBODY ->
				kernel_bit = true; owner = named; marked = true;
				confirmer = me; to_fence = owner
			:: else
			fi;
			/* A thread that has left is never taken for the owner. */
			assert(owner != me);
			queued[me] = true; woken[me] = false
		fi };
	   if
	   :: to_fence != NOBODY ->
#ifndef BROKEN_NO_FENCE
		atomic { drain(to_fence) };
#endif
		atomic {
			to_fence = NOBODY;
#ifndef BROKEN_NO_SECOND_READ
			if :: confirmer == me -> confirmer = NOBODY; check_mark() :: else fi
#endif
		}
	   :: else
	   fi;
	   if
	   :: woken[me]
	   :: atomic { me == 2 && !woken[me] ->
		queued[me] = false; got_it = false;
		if :: owner == NOBODY || !anyone_queued -> nominate() :: else fi;
		break }
	   fi
	od
}

inline slow_unlock() {
	atomic {
		look();
		assert((owner == NOBODY -> named : owner) == me);
		if
		:: anyone_queued ->
			named = first_queued; queued[named] = false; kernel_bit = anyone_queued;
			if :: anyone_queued -> set_owner(named) :: else -> set_owner(NOBODY) fi;
			granted[named] = true; woken[named] = true
		:: named = NOBODY; kernel_bit = false; nominate()
		fi
	}
}

/* The first look at the page only chooses between two ways that must both be right. */
inline unlock() {
	if
	:: atomic { named == me && !kernel_bit };
	   buffered[me] = true;
#ifndef BROKEN_NO_LOOK
	   if
	   :: page_marked(me) ->
		atomic { drain(me); if :: page_marked(me) -> nominate() :: else fi }
	   :: else
	   fi
#endif
	:: atomic { named == me && !kernel_bit -> named = NOBODY }
	:: !(named == me && !kernel_bit) -> slow_unlock()
	fi
}

active [THREADS] proctype thread() {
	byte me = _pid, round, to_fence = NOBODY;
	bool got_it;

	for (round : 1 .. 2) {
		atomic {
			drain(me);
			got_it = named == NOBODY && !kernel_bit;
			if :: got_it -> named = me :: else fi
		};
		if :: !got_it -> slow_lock() :: else fi;
		if
		:: got_it ->
			inside++; assert(inside == 1); inside--;
			unlock()
		:: else
		fi
	}
}

active proctype buffers() {
end:	do
	:: atomic { buffered[0] -> drain(0) }
	:: atomic { buffered[1] -> drain(1) }
	:: atomic { buffered[2] -> drain(2) }
	od
}
