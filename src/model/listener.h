/* listener.h: how a wrapper tells a profiler where a case starts and stops. The listener is a folder with two
 * named pipes. The wrapper writes one byte to the first, and lets the command go on when it has read one from
 * the second. */
#pragma once

#define LISTENER_QUESTIONS "questions"
#define LISTENER_ANSWERS "answers"

enum {
	LISTENER_ON = '1',
	LISTENER_OFF = '0',
};
