// A program with no trace of Google Test, but for its library: library_cases.cpp.

int run_cases(int argc, char ** argv);

int main(int argc, char ** argv) {return run_cases(argc, argv);}
