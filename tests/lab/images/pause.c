/* The sandbox container of every pod in the lab. */
#include <signal.h>
#include <unistd.h>
static void quit(int signal) { _exit(0); }
int main(int argc, char **argv) {
	if (argc > 1) return 0; /* kubeadm's upgrade health check runs "/pause -v" as a Job */
	signal(SIGCHLD, SIG_IGN);
	signal(SIGTERM, quit);
	for (;;) pause();
}
