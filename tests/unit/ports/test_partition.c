/* Finding the default partition in a port's table. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/sysfs/file.h"
#include "daemon/sysfs/port_files.h"
#include "tests/unit/scratch.h"

static const char *const folders[] = {"sys", "class", "infiniband", "hca", "ports", "1", "pkeys"};
static char *root;
static Path table;
static PortFiles *files;

static int set_up(void **state)
{
    root = scratch_new();
    table = path("%s", root);
    FOR_EACH(name, folders, ELEMENTS(folders)) {
        table = path("%s/%s", table.text, *name);
        assert_int_equal(mkdir(table.text, 0700), 0);
    }
    files = port_files_new(root, &(PortIdentity){.device.name = "hca", .number = 1});
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE char *folder = TAKE(root);

    port_files_free(files);
    return scratch_remove(folder);
}

static void set_key(unsigned index, unsigned key)
{
    CLEANUP(fclosep) FILE *file = fopen(path("%s/%u", table.text, index).text, "we");

    assert_non_null(file);
    fprintf(file, "0x%04x\n", key);
}

static void full_membership_is_preferred_to_limited(void **state)
{
    set_key(0, 0x8001);
    assert_int_equal(port_files_default_pkey_index(files), 0);
    set_key(1, 0x7fff);
    assert_int_equal(port_files_default_pkey_index(files), 1);
    set_key(2, 0xffff);
    assert_int_equal(port_files_default_pkey_index(files), 2);
}

static void a_lack_of_descriptors_is_not_taken_for_index_0(void **state)
{
    struct rlimit normal;

    set_key(0, 0x8001);
    set_key(1, 0xffff);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &normal), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, normal.rlim_max}), 0);

    int index = port_files_default_pkey_index(files);

    assert_int_equal(setrlimit(RLIMIT_NOFILE, &normal), 0);
    assert_int_equal(index, -EMFILE);
    assert_int_equal(port_files_default_pkey_index(files), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(full_membership_is_preferred_to_limited),
        TEST(a_lack_of_descriptors_is_not_taken_for_index_0),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
