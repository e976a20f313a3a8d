/* libc's own profiler, which -pg builds use. It sets its SIGPROF handler without passing a hook. */
#include <sys/gmon.h>
#include <sys/profil.h>
#include <unistd.h>

#include "preload/sys/next.h"
#include "preload/thread/signal_actions.h"

EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    signals_switch_to_spare();
    NEXT(__monstartup)(low, high);
    action_recapture(SIGPROF);
}

EXPORT void monstartup(unsigned long low, unsigned long high)
{
    __monstartup(low, high);
}

EXPORT void moncontrol(int is_on);
EXPORT void moncontrol(int is_on)
{
    signals_switch_to_spare();
    NEXT(moncontrol)(is_on);
    action_recapture(SIGPROF);
}

EXPORT int profil(unsigned short *buffer, size_t size, size_t offset, unsigned scale)
{
    signals_switch_to_spare();
    int result = NEXT(profil)(buffer, size, offset, scale);
    action_recapture(SIGPROF);
    return result;
}

EXPORT int sprofil(struct prof *regions, int count, struct timeval *tick, unsigned flags)
{
    signals_switch_to_spare();
    int result = NEXT(sprofil)(regions, count, tick, flags);
    action_recapture(SIGPROF);
    return result;
}
