/* The controller core starts here. It runs the constructors, the app's main and the destructors. */
typedef void constructor(void);
extern constructor *const __init_array_start[], *const __init_array_end[];

int main(int argc, char **argv);
void __pulp_sim_run_destructors(void);

int __pulp_sim_main(void)
{
    static char *arguments[] = {"app", 0};
    for (constructor *const *next = __init_array_start; next != __init_array_end; next++)
        (*next)();
    int status = main(1, arguments);
    __pulp_sim_run_destructors();
    return status;
}
