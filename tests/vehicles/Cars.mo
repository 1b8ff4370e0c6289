package Cars "Cars that the library was not built on"
  model CubicSpring
    extends Suspension.Interfaces.Compliant;
  equation
    tension = 24000*extension + 3e6*extension^3;
  end CubicSpring;

  model SquareDamper
    extends Suspension.Interfaces.Compliant;
    Suspension.Interfaces.RealInput command;
  equation
    tension = 4000*command*der(extension)*abs(der(extension));
  end SquareDamper;

  model SoftTire
    extends Suspension.Interfaces.Contact;
  equation
    tension = 90000*extension;
  end SoftTire;

  model GasSpring
    extends Suspension.Interfaces.Compliant;
    parameter Real load;
    Suspension.Interfaces.RealInput valve;
  equation
    tension = -load*(1 + extension/0.2)^(-1.4);
  end GasSpring;

  model Redeclared
    extends Suspension.FMUs.QuarterCar(
      redeclare CubicSpring spring, redeclare SquareDamper damper(command=0.5), redeclare SoftTire tire);
  end Redeclared;

  model RedeclaredAir
    extends Suspension.FMUs.AirCar(
      redeclare GasSpring spring(load=sprungWeight/motionRatio), redeclare SquareDamper damper,
      redeclare SoftTire tire, pressure=0);
  end RedeclaredAir;

  block LateSpring "A quarter of its force comes 30 ms late"
    input Real compression, compressionVelocity;
    output Real force = 18000*compression + 6000*delay(compression, 0.03);
  end LateSpring;

  model Tripod "A body that pitches and rolls on three corners"
    parameter Real cornerX[3] = {1.2, 1.1, -1.5}, cornerY[3] = {0.8, -0.7, 0.1};
    parameter Real sprungWeight[3] = {3500, 3600, 4200};
    parameter Boolean externalSpring[3] = {false, false, false};
    input Real force[3], road[3], springForce[3], crosswind;
    output Real bodyPosition(start=0, fixed=true), bodyVelocity(start=0, fixed=true), bodyAcceleration;
    output Real pitch(start=0, fixed=true), pitchRate(start=0, fixed=true);
    output Real roll(start=0, fixed=true), rollRate(start=0, fixed=true);
    output Real wheelPosition[3] = corner.wheel.s, wheelVelocity[3] = corner.wheel.v;
    output Real travel[3] = corner.spring.extension, tireDeflection[3] = corner.tire.extension;
    Suspension.Corners.Coil corner[3](
      sprungWeight=sprungWeight,
      stiffness={if externalSpring[i] then 0 else 24000 for i in 1:3},
      force=force + springForce,
      road=road,
      each roadVelocity=0);
    Support support[3](position={bodyPosition - cornerX[i]*pitch + cornerY[i]*roll for i in 1:3});
  equation
    connect(corner.bodyFlange, support.flange);
    der(bodyPosition) = bodyVelocity;
    der(bodyVelocity) = bodyAcceleration;
    der(pitch) = pitchRate;
    der(roll) = rollRate;
    1150*bodyAcceleration = sum(support.flange.f);
    1900*der(pitchRate) = -cornerX*support.flange.f;
    450*der(rollRate) = cornerY*support.flange.f + crosswind;
  end Tripod;

  model Support "A point of the body"
    input Real position;
    Suspension.Interfaces.Flange flange;
  equation
    flange.s = position;
  end Support;

  model Lorry "Three axles, from the library's chassis and corners"
    extends Suspension.Vehicles.RollingChassis(
      n=6, bodyMass=9000, pitchInertia=35000, rollInertia=6000, wheelMass=fill(350, n), tireStiffness=fill(1.2e6, n),
      cornerX={2.6, 2.6, -0.9, -0.9, -2.2, -2.2}, cornerY={1, -1, 0.9, -0.9, 0.9, -0.9});
    parameter Real stiffness[n] = {2e5, 2e5, 1.5e5, 1.5e5, 1.5e5, 1.5e5}, damping[n] = {15e3, 15e3, 9e3, 9e3, 9e3, 9e3};
    Suspension.Corners.Coil corner[n](
      sprungWeight=sprungWeight, wheelMass=wheelMass, tireStiffness=tireStiffness, stiffness=stiffness, damping=damping,
      force=force, road=road, roadVelocity=roadVelocity);
  equation
    connect(corner.bodyFlange, body.flange);
    connect(corner.wheelFlange, wheelSensor.flange);
    tireDeflection = corner.tire.extension;
    tireLoad = corner.tire.load;
  end Lorry;
end Cars;
