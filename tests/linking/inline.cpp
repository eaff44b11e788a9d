// Compiled twice, so that the linker discards one copy of a function that holds a site.
#include <vmtap.h>

template <int N> __attribute__((noinline)) void fire()
{
    if (VMTAP_MARK_ENABLED())
        VMTAP_MARK(1, N, "name", "text");
}

void other();

#ifdef OTHER
void other()
{
    fire<3>();
}
#else
int main()
{
    fire<3>();
    other();
}
#endif
