// A real Google Test program whose cases come from the data file `<program>.cases`.
// Each line is `Suite.Case step step ...`. A line without a dot gives the steps of a moment:
// before_init, listing, listed, main, exit, setup, teardown, setup:Suite or teardown:Suite.
// In names and arguments, %XX stands for a byte. In a case's name, PID stands for the process id.

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <iterator>
#include <locale>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#ifndef GTEST_FLAG_SET  // Before Google Test 1.12.
#define GTEST_FLAG_SET(name, value) (testing::GTEST_FLAG(name) = value)
#define GTEST_FLAG_GET(name) testing::GTEST_FLAG(name)
#endif

using Steps = std::vector<std::string>;
static auto & moments = *new std::map<std::string, Steps>;
// What the steps `set`, `if` and `unless` share, within one process.
static auto & memory = *new std::set<std::string>;

static auto & arguments = *new std::vector<std::string>;

static std::string decode(const std::string & text)
{
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    result += text[i] == '%' ? char(std::stoi(text.substr((i += 2) - 1, 2), nullptr, 16)) : text[i];
  }
  return result;
}

// Numbers as in much of Europe: 1.234,5
struct Continental : std::numpunct<char>
{
  char do_decimal_point() const override {return ',';}
  char do_thousands_sep() const override {return '.';}
  std::string do_grouping() const override {return "\3";}
};

static void remove_xml_writer()
{
  auto & listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_xml_generator());
}

static void log(const std::string & line) {std::ofstream("log.txt", std::ios::app) << line + "\n";}
static bool exists(const std::string & path) {return access(path.c_str(), F_OK) == 0;}
static void nap(int ms) {std::this_thread::sleep_for(std::chrono::milliseconds(ms));}
static void hang() {for (int i = 0; i < 3000; ++i) {nap(100);}}

static void leave_child(bool detached)
{
  const pid_t child = fork();
  if (child == 0) {
    if (detached) {setsid();}
    hang();
    _exit(0);
  }
  log(std::to_string(child));
}

static void perform(const Steps & steps, const std::string & name)
{
  for (const auto & step : steps) {
    const auto equals = step.find('=');
    const auto verb = step.substr(0, equals);
    const auto text = equals == step.npos ? "" : decode(step.substr(equals + 1));
    if (verb == "fail") {ADD_FAILURE() << text;}
    else if (verb == "fatal") {FAIL() << text;}
    else if (verb == "skip") {GTEST_SKIP() << text;}
    else if (verb == "print") {fwrite(text.data(), 1, text.size(), stdout);}
    else if (verb == "stderr") {fwrite(text.data(), 1, text.size(), stderr);}
    else if (verb == "flush") {fflush(stdout);}
    else if (verb == "flood") {
      const std::string megabyte(1000000, 'x');
      for (int i = 0; i < std::stoi(text); ++i) {fputs(megabyte.c_str(), stdout);}
    }
    else if (verb == "crash") {raise(SIGSEGV);}
    else if (verb == "abort") {abort();}
    else if (verb == "exit") {fflush(stdout); _exit(std::stoi(text));}
    else if (verb == "sleep") {nap(std::stoi(text));}
    else if (verb == "hang") {hang();}
    else if (verb == "ignore_term") {signal(SIGTERM, SIG_IGN);}
    else if (verb == "until_term") {signal(SIGTERM, [](int) {}); pause();}
    else if (verb == "child") {leave_child(text == "setsid");}
    else if (verb == "fork_on") {if (const pid_t child = fork()) {waitpid(child, nullptr, 0);} else {return;}}
    else if (verb == "fork_quietly") {fflush(stdout); if (!fork()) {close(STDOUT_FILENO); return;} wait(nullptr);}
    else if (verb == "stdin") {EXPECT_EQ(getchar(), EOF);}
    else if (verb == "log") {log(text.empty() ? name : text);}
    else if (verb == "pid") {log(std::to_string(getpid()));}
    else if (verb == "say_pid") {printf("pid %d\n", getpid());}
    else if (verb == "cwd") {printf("%s\n", get_current_dir_name());}
    else if (verb == "env") {
      const char * value = getenv(text.c_str());
      printf("%s=%s\n", text.c_str(), value ? value : "(unset)");
    }
    else if (verb == "touch") {std::ofstream{text};}
    else if (verb == "await") {for (int i = 0; i < 6000 && !exists(text); ++i) {nap(10);}}
    else if (verb == "need") {ASSERT_TRUE(exists(text)) << text << " is missing";}
    else if (verb == "absent") {ASSERT_FALSE(exists(text));}
    else if (verb == "overrun") {printf("%d", (new char[8]())[8]);}
    else if (verb == "once") {if (exists(text)) {return;} std::ofstream{text};}
    else if (verb == "every") {std::ofstream("count", std::ios::app) << "x"; struct stat s; stat("count", &s); if (s.st_size % std::stoi(text)) {return;}}
    else if (verb == "brief") {GTEST_FLAG_SET(brief, true);}
    else if (verb == "fail_fast") {GTEST_FLAG_SET(fail_fast, true);}
    else if (verb == "repeat") {GTEST_FLAG_SET(repeat, std::stoi(text));}
    else if (verb == "set") {memory.insert(text);}
    else if (verb == "if") {if (!memory.count(text)) {return;}}
    else if (verb == "unless") {if (memory.count(text)) {return;}}
    else if (verb == "shell") {EXPECT_EQ(system(text.c_str()), 0);}
    else if (verb == "undumpable") {prctl(PR_SET_DUMPABLE, 0);}
    else if (verb == "filter") {GTEST_FLAG_SET(filter, text);}
    else if (verb == "output") {GTEST_FLAG_SET(output, text);}
    else if (verb == "no_xml") {remove_xml_writer();}
    else if (verb == "locale") {std::locale::global({std::locale::classic(), new Continental});}
    else if (verb == "property") {testing::Test::RecordProperty(text, "value");}
    else if (verb == "piped") {EXPECT_FALSE(isatty(STDOUT_FILENO));}
    else if (verb == "claim") {ASSERT_EQ(mkdir(text.c_str(), 0700), 0) << text << " is in use";}
    else if (verb == "release") {rmdir(text.c_str());}
    else if (verb == "last_argument") {if (arguments.back() != text) {_exit(64);}}
    else if (verb == "argument_count") {if (arguments.size() != std::stoul(text)) {_exit(64);}}
    else {fprintf(stderr, "unknown step %s\n", verb.c_str()); abort();}
  }
}

static void at(const std::string & moment) {perform(moments[moment], moment);}

struct Scripted : testing::Test
{
  Scripted(std::string name, Steps steps) : name_(name), steps_(steps) {}
  static std::string suite() {return testing::UnitTest::GetInstance()->current_test_suite()->name();}
  static void SetUpTestSuite() {at("setup:" + suite());}
  static void TearDownTestSuite() {at("teardown:" + suite());}
  void TestBody() override {perform(steps_, name_);}
  std::string name_;
  Steps steps_;
};

struct World : testing::Environment
{
  void SetUp() override {at("setup");}
  void TearDown() override {at("teardown");}
};

int main(int argc, char ** argv)
{
  const std::string file = std::string(argv[0]) + ".cases";
  std::ifstream script(file);
  int number = 0;
  for (std::string line; std::getline(script, line); ) {
    std::istringstream words(line);
    std::string name;
    words >> name;
    const Steps steps{std::istream_iterator<std::string>(words), {}};
    const auto dot = name.find('.');
    ++number;
    if (dot == name.npos) {
      moments[name] = steps;
      continue;
    }
    if (const auto at = name.find("PID"); at != name.npos) {
      name.replace(at, 3, std::to_string(getpid()));
    }
    testing::RegisterTest(
      decode(name.substr(0, dot)).c_str(), decode(name.substr(dot + 1)).c_str(), nullptr, nullptr,
      file.c_str(), number, [=]() -> Scripted * {return new Scripted(decode(name), steps);});
  }
  arguments.assign(argv, argv + argc);
  at("before_init");
  if (memory.count("ignore_arguments")) {
    testing::InitGoogleTest();
  } else {
    testing::InitGoogleTest(&argc, argv);
  }
  testing::AddGlobalTestEnvironment(new World);
  const bool listing = GTEST_FLAG_GET(list_tests);
  at(listing ? "listing" : "main");
  const int code = RUN_ALL_TESTS();
  at(listing ? "listed" : "exit");
  return code;
}
