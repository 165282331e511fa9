typedef void destructor(void);
extern destructor *const __fini_array_start[], *const __fini_array_end[];

/* Each runs once, last first, even if one of them exits. */
void __pulp_sim_run_destructors(void)
{
    static int done;
    while (done < __fini_array_end - __fini_array_start)
        __fini_array_end[-++done]();
}
