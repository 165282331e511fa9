/* The controller core starts here. It runs the constructors, then the app's main. */
typedef void constructor(void);
extern constructor *const __init_array_start[], *const __init_array_end[];

int main(int argc, char **argv);

int __pulp_sim_main(void)
{
    static char *arguments[] = {"app", 0};
    for (constructor *const *next = __init_array_start; next != __init_array_end; next++)
        (*next)();
    return main(1, arguments);
}
