/* libc's own profiler, which -pg builds use. It sets its SIGPROF handler without passing a hook. */
#include <sys/gmon.h>
#include <sys/profil.h>
#include <unistd.h>

#include "preload/sys/next.h"
#include "preload/thread/signal_actions.h"

EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    claim_leave_primary();
    NEXT(__monstartup)(low, high);
    claim_take_back(SIGPROF);
}

EXPORT void monstartup(unsigned long low, unsigned long high)
{
    __monstartup(low, high);
}

EXPORT void moncontrol(int is_on);
EXPORT void moncontrol(int is_on)
{
    claim_leave_primary();
    NEXT(moncontrol)(is_on);
    claim_take_back(SIGPROF);
}

EXPORT int profil(unsigned short *buffer, size_t size, size_t offset, unsigned scale)
{
    claim_leave_primary();
    int result = NEXT(profil)(buffer, size, offset, scale);
    claim_take_back(SIGPROF);
    return result;
}

EXPORT int sprofil(struct prof *regions, int count, struct timeval *tick, unsigned flags)
{
    claim_leave_primary();
    int result = NEXT(sprofil)(regions, count, tick, flags);
    claim_take_back(SIGPROF);
    return result;
}
