// SPDX-License-Identifier: MIT
// Takes the C++ library's locks, writes its response times, and exits with its argument.

#include <condition_variable>
#include <fstream>
#include <mutex>
#include <shared_mutex>

#include "stage.h"

#ifndef HOLD_MS
#define HOLD_MS 6
#endif

static std::mutex state, other;
static std::shared_mutex gains;
static std::condition_variable never;
static long long response;

static void recorder()
{
	std::scoped_lock both(other, state); /* at: recorder */
	work(HOLD_MS);
}

static void steer()
{
	{
		std::shared_lock read(gains); /* at: gains */
	}
	std::unique_lock guard(state); /* at: steer */
	response = now(CLOCK_MONOTONIC) - curtain - 2 * MS;
	never.wait_for(guard, std::chrono::microseconds(1), [] { return false; });
}

int main(int argc, char **argv)
{
	const actor actors[] = {
		{ "recorder", 10, 0, recorder, 0 },
		{ "steer", 80, 2, steer, 0 },
		{ "middle", 50, 4, [] { work(10); }, 0 },
	};

	raise_curtain();
	perform(actors, 3);
	std::ofstream("times.csv") << "variant,run,metric,value,unit\napp,0,response," << response
				   << ",ns\napp,0,response," << response + 7 << ",ns\n";
	std::ofstream("notes.txt", std::ios::app) << "ran\n";
	return argc > 1 ? atoi(argv[1]) : 0;
}
