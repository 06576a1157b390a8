project('robot', 'cpp', default_options: ['cpp_std=c++17'])
foreach name : ['cases', 'hidden']
  executable(name, name + '.cpp', dependencies: dependency('gtest', main: true))
endforeach
