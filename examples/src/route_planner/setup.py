from setuptools import setup

setup(
    name='route_planner',
    version='0.1.0',
    packages=['route_planner'],
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/route_planner']),
        ('share/route_planner', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
)
