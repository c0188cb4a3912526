// The compute kernel never gets as far as a result.
void kernel_main() {
}
